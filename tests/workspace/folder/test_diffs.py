import json
import os
import subprocess

import nbformat
import pytest
from desk import files_in, numbered
from hypothesis import given
from hypothesis import strategies as st
from repos import commit, write

from jupyter_agents.core.errors import MergeConflict
from jupyter_agents.workspace.merging import lines, notebooks

PNG = b"\x89PNG\r\n\x1a\n\0"
texts = st.lists(
    st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d\n", b"e\n", b"f"]), max_size=25
)


@given(texts, texts)
def test_hunks_turn_the_old_text_into_the_new(old, new):
    result = list(old)
    for hunk in reversed(lines.hunks(old, new)):
        result[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
    assert result == new


@given(texts, texts, texts, texts)
def test_changes_apart_both_survive(top, bottom, new_top, new_bottom):
    def text(first, second):
        return b"".join([*first, b"\nx\ny\nz\n", *(b"_" + line for line in second)])

    merged = lines.merge(text(top, bottom), text(new_top, bottom), text(top, new_bottom))
    assert merged == (text(new_top, new_bottom), True)


def test_repeated_lines_still_give_a_small_diff():
    old = [b"0\n", b"1\n"] * 5000
    assert len(lines.hunks(old, [b"1\n", *old[:5000], b"0\n", *old[5000:], b"1\n"])) == 3


def test_git_applies_the_patch(either, repo):
    odd = ["sp ace.txt", 'q"uo\\te', "tab\there", "é.txt", os.fsdecode(b"\xe9")]
    old = {"latin": b"caf\xe9\n", "bin": b"\0\1", "end": "x", "old.py": numbered(), "empty": ""}
    write(
        repo, old | {"crlf": "\ufeff1\r\n2\r\n", "long": numbered(60)} | dict.fromkeys(odd, "1\n")
    )
    checkout = either.start()
    (checkout.root / "a.py").chmod(0o755)
    (checkout.root / "b.py").unlink()
    (checkout.root / "b.py").symlink_to("a.py")
    new = {"latin": b"th\xe9\n", "bin": bytes(range(256)), "end": "x\ny", "empty": None, "nil": ""}
    new |= {"old.py": None, "new.py": numbered(l3="x"), "crlf": "\ufeff1\r\n3\r\n", "p.png": PNG}
    new |= {"long": numbered(60, l1="a", l8="b", l40="c")} | dict.fromkeys(odd, "2\n")
    patch = either.diff([either.save(checkout, new)])
    subprocess.run(["git", "apply"], cwd=repo, input=patch.text.encode(), check=True)
    assert files_in(repo) == files_in(checkout.root) and os.access(repo / "a.py", os.X_OK)
    files = {file.path: file for file in patch.files}
    assert (files["new.py"].change, files["new.py"].old_path) == ("renamed", "old.py")
    assert files["bin"].binary and (files["long"].added, files["long"].removed) == (3, 3)


def test_the_patch_of_a_group_applies(desk, repo):
    commit(repo, {"a.py": numbered()})
    patch = desk.diff([desk.did({"a.py": numbered(l3="x")}), desk.did({"a.py": numbered(l5="y")})])
    subprocess.run(["git", "apply"], cwd=repo, input=patch.text.encode(), check=True)
    assert (repo / "a.py").read_text() == numbered(l3="x", l5="y")


def cell(source, id=None, ran=None):
    outputs = [{"output_type": "stream", "name": "stdout", "text": str(ran)}] if ran else []
    fields = {"cell_type": "code", "execution_count": ran, "id": id or source, "metadata": {}}
    return fields | {"outputs": outputs, "source": source}


def notebook(*cells, minor=5, **metadata):
    cells = [{k: v for k, v in c.items() if k != "id" or minor >= 5} for c in cells]
    whole = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": minor}
    return json.dumps(whole, indent=1).encode() + b"\n"


def cells_of(content):
    parsed = json.loads(content)
    assert not list(nbformat.validator.iter_validate(parsed))
    ids = [cell["id"] for cell in parsed["cells"] if "id" in cell]
    assert len(ids) == len(set(ids))
    return [("".join(cell["source"]), cell.get("execution_count")) for cell in parsed["cells"]]


def test_review_shows_notebooks_by_cell_images_and_long_changes(desk, repo):
    old = notebook(cell("a"), cell("b"), cell("c"), cell("d"))
    commit(repo, {"n.ipynb": old, "p.png": PNG, "long": numbered(20_000)})
    new = notebook(cell("a2", "a"), cell("c", ran=1), cell("d"), cell("e"))
    long = numbered(20_000, **{f"l{n}": "x" for n in range(1, 20_000, 2)})
    work = desk.did({"n.ipynb": new, "p.png": PNG + b"2", "long": long, "z.ipynb": "broken"})
    long, book, image, broken = desk.review([work])
    assert (long["id"], long["added"], long["patch"].count("\n+x")) == (work.id, 10_000, 10_000)
    assert [(c["index"], c["change"]) for c in book["cells"]] == [
        (0, "modified"),
        (1, "deleted"),
        (1, "outputs"),
        (3, "added"),
    ]
    assert book["cells"][0]["patch"] == "@@ -1 +1 @@\n-a\n+a2\n"
    assert (
        image["before"].startswith("data:image/png;base64,") and image["after"] != image["before"]
    )
    assert "+broken" in broken["patch"]


A, B = cell("first"), cell("second")


@pytest.mark.parametrize("minor", [4, 5])
@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ([cell("1", "first"), B], [A, cell("2", "second")], [("1", None), ("2", None)]),
        (
            [A, B, cell("plot(x)", "new")],
            [A, B, cell("plot(y)", "new")],
            [("first", None), ("second", None), ("plot(x)", None), ("plot(y)", None)],
        ),
        ([cell("first", ran=1), B], [cell("first", ran=7), B], [("first", 1), ("second", None)]),
        ([cell("first", ran=1), B], [cell("1", "first", ran=7), B], [("1", 7), ("second", None)]),
        ([cell("first", ran=1), B], [B], [("second", None)]),
        (
            [cell("top"), cell("first!", "first"), B],
            [cell("first", ran=2), B],
            [("top", None), ("first!", 2), ("second", None)],
        ),
    ],
)
def test_notebooks_merge_by_cell(ours, theirs, merged, minor):
    sides = (notebook(*c, minor=minor, v=n) for n, c in enumerate([[A, B], ours, theirs]))
    content, clean = notebooks.merge(*sides)
    assert clean and cells_of(content) == merged


@given(st.data())
def test_a_merged_notebook_is_valid_and_has_every_edit(data):
    def edited(side):
        kept = data.draw(st.lists(st.sampled_from("abcd"), unique=True))
        cells = [cell(data.draw(st.sampled_from([id, id, id + side])), id) for id in ["a", *kept]]
        cells = list({c["id"]: c for c in cells}.values())
        cells.insert(data.draw(st.integers(0, len(cells))), cell("new" + side, "new"))
        if data.draw(st.booleans()):
            cells[-1] = {k: cells[-1][k] for k in ("id", "metadata", "source")} | {
                "cell_type": "raw"
            }
        return cells

    ours, theirs = edited("1"), edited("2")
    windows = b"\xef\xbb\xbf" + notebook(*ours).replace(b"\n", b"\r\n")
    content, _ = notebooks.merge(notebook(*map(cell, "abcd")), windows, notebook(*theirs))
    text = "\n".join(source for source, _ in cells_of(content))
    assert all(c["source"] in text for c in ours + theirs if c["source"][-1] in "12")


def test_two_instances_on_one_notebook(either, repo):
    write(repo, {"n.ipynb": notebook(A, B)})
    versions = [[cell("1", "first"), B, cell("x")], [A, cell("second", ran=3), cell("y")]]
    works = [either.did({"n.ipynb": notebook(*cells)}) for cells in versions]
    rival = either.did({"n.ipynb": notebook(cell("2", "first"), B)})
    for work in works:
        either.merge(work, "Edit", commit=False)
    merged = [("1", None), ("second", 3), ("x", None), ("y", None)]
    assert cells_of((repo / "n.ipynb").read_bytes()) == merged
    with pytest.raises(MergeConflict):
        either.merge(rival, "Edit", commit=False)
    checkout = either.resume(either.rebase(rival)[0])
    assert "<<<<<<<" in cells_of((checkout.root / "n.ipynb").read_bytes())[0][0]
    with pytest.raises(MergeConflict, match="markers"):
        either.merge(checkout.work, "Edit", commit=False)
