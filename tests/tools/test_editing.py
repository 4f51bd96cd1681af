import asyncio
import json
import subprocess

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from repos import write
from tool_calls import TOOLS, deny

from jupyter_agents.agent.tools.diffs import unified_diff
from jupyter_agents.agent.tools.replacing import replace
from jupyter_agents.core.errors import ToolError

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a = 1\nb = 2\n", b"1", b"3", b"a = 3\nb = 2\n"),
        (BOM + b"a\r\nb\r\n", b"a\nb", b"a\nx\nb", BOM + b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", b"a", b"a\nx", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\nc\nd\n", b"c\n", b"x\ny\n", b"a\r\nb\nx\ny\nd\n"),
        (b"caf\xe9 = 1\n", b"= 1", b"= 2", b"caf\xe9 = 2\n"),
        (b"", b"", b"new\n", b"new\n"),
        (b"a  \nb\nc", b"a\nb\n", b"x\n", b"x\nc"),
        (b"z\n    if a:\n        b\n", b"if a:\n    b", b"if a:\n    if c:\n        d",
         b"z\n    if a:\n        if c:\n            d\n"),
        (b"if a:\r\n\tb\r\n", b"if a:\n    b\n", b"if a:\n    c\n    d\n",
         b"if a:\r\n\tc\r\n\td\r\n"),
    ],
)  # fmt: skip
def test_only_the_match_changes(before, old, new, after):
    assert replace(before, old, new).content == after


@pytest.mark.parametrize(
    ("before", "old", "new", "advice"),
    [
        (b"x\ny\nx\n", b"x", b"z", "lines 1, 3"),
        (b"x\nx\nx\n", b"x\nx\n", b"z", "lines 1, 2"),
        (b" a\n b\nq\n  a\n  b\n", b"a\nb", b"z", "lines 1, 4"),
        (b"import os\n\ndef total(rows):\n    pass\n", b"def totals(row):", b"", "3\tdef total"),
        (b"abc\n", b"123", b"", "Read the file again"),
        (b"abc\n", b"", b"x", "empty"),
        (b"if a:\n\tb\n", b"if a:\n    b", b"if a:\n    if c:\n        d", "indented differently"),
        (b"if a:\n    b \nc\n", b"b\nc", b"x\ny", "indented differently"),
    ],
)
def test_an_unclear_edit_is_explained(before, old, new, advice):
    with pytest.raises(ToolError, match=advice):
        replace(before, old, new)


pieces = st.lists(st.sampled_from([b"a", b"b", b" ", b"\t", b"\n", b"\r\n", b"\xff", b"\xc3\xa9"]))
blobs = pieces.map(b"".join)


@settings(max_examples=300)
@given(st.sampled_from([b"", BOM]), blobs, blobs, blobs, blobs)
def test_no_byte_around_a_match_changes(bom, head, middle, tail, new):
    old = b"<" + middle + b">"
    after = replace(bom + head + old + tail, old.replace(b"\r\n", b"\n"), new).content
    assert after.startswith(bom + head) and after.endswith(tail)
    inner = after[len(bom + head) : len(after) - len(tail)]
    assert inner.replace(b"\r\n", b"\n") == new.replace(b"\r\n", b"\n")


@settings(max_examples=300)
@given(blobs, blobs, blobs)
def test_replacing_everywhere_is_the_same_with_either_line_end(content, old, new):
    content, old, new = (part.replace(b"\r", b"") for part in (content + old + b"\n", old, new))
    assume(old)
    expected = content.replace(old, new)
    assert replace(content, old, new, everywhere=True).content == expected
    windows = replace(content.replace(b"\n", b"\r\n"), old, new, everywhere=True).content
    assert windows == expected.replace(b"\n", b"\r\n")


def test_the_diff_that_is_approved_is_the_change(tmp_path):
    texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d", b"a\n" * 9]))

    @given(texts.map(b"".join), texts.map(b"".join))
    def applies(before, after):
        assume(before != after)
        (tmp_path / "f").write_bytes(before)
        diff = unified_diff("f", before, after).encode()
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"], input=diff, cwd=tmp_path, check=True
        )
        assert (tmp_path / "f").read_bytes() == after

    applies()


def test_a_long_diff_is_short_where_it_can_be_and_always_whole():
    lines = [b"%d\n" % n for n in range(20_000)]
    far_apart = unified_diff("f", b"".join(lines), b"".join([b"a\n", *lines[1:-1], b"z\n"]))
    assert len(far_apart.splitlines()) == 14
    before, after = (b"".join(b"%d\n" % (n * k % 151) for n in range(100_000)) for k in (2, 3))
    added = [line for line in unified_diff("f", before, after).split("\n")[3:] if line[:1] in "+ "]
    assert "\n".join(line[1:] for line in added).encode() == after


def test_an_edit_is_shown_before_it_happens(start, repo):
    for options, risks in [
        ({}, ()),
        ({"isolation": "shared", "path_scope": ("a.py",)}, ("project",)),
    ]:
        caller = start(repo, **options)
        caller.decide = deny
        with pytest.raises(ToolError, match="Denied"):
            caller.edit_file(path="a.py", old="1", new="2")
        (action,) = caller.actions
        assert (action.kind, action.subject, action.risks) == ("edit", "a.py", risks)
        assert action.diff == "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-A = 1\n+A = 2\n"
        assert (caller.root / "a.py").read_text() == "A = 1\n"


@pytest.mark.parametrize("path", ["a.py", "new.py"])
def test_a_file_that_changed_during_the_approval_is_kept(shared, repo, path):
    shared.decide = lambda action: write(repo, {path: "MINE = 1\n"})
    with pytest.raises(ToolError, match="changed while"):
        shared.write_file(path=path, content="THEIRS = 1\n")
    assert (repo / path).read_text() == "MINE = 1\n"
    assert not list(repo.glob(".*.tmp"))


def test_edits_at_the_same_moment_never_undo_each_other(shared, repo):
    write(repo, {"f.txt": "".join(f"<{n}>\n" for n in range(8))})

    async def race():
        edits = [{"path": "f.txt", "old": f"<{n}>", "new": f"[{n}]"} for n in range(8)]
        calls = [TOOLS["edit_file"].run(edit, shared) for edit in edits]
        return await asyncio.gather(*calls, return_exceptions=True)

    done = [not isinstance(result, ToolError) for result in shared.runner.run(race())]
    assert any(done)
    assert [line[0] == "[" for line in (repo / "f.txt").read_text().split()] == done


def test_write_file_keeps_line_ends_mark_and_mode(shared, repo):
    write(repo, {"run.sh": BOM + b"a\r\n"})
    (repo / "run.sh").chmod(0o755)
    shared.write_file(path="run.sh", content="b\nc\n")
    assert (repo / "run.sh").read_bytes() == BOM + b"b\r\nc\r\n"
    assert (repo / "run.sh").stat().st_mode & 0o777 == 0o755
    shared.write_file(path="pkg/__init__.py", content="")
    assert (repo / "pkg/__init__.py").read_bytes() == b""


def test_what_an_edit_would_damage_is_refused(shared, repo):
    files = {"old.txt": b"caf\xe9 = 1\n", "wide.txt": "a = 1".encode("utf-16"), "locked": b"1"}
    write(repo, files)
    (repo / "locked").chmod(0o444)
    for tool, arguments, cause in [
        ("edit_file", {"path": "old.txt", "old": "1", "new": "é"}, "not UTF-8"),
        ("write_file", {"path": "old.txt", "content": "caf\ufffd = 2\n"}, "not UTF-8"),
        ("edit_file", {"path": "wide.txt", "old": "1", "new": "2"}, "UTF-16"),
        ("edit_file", {"path": "locked", "old": "1", "new": "2"}, "read-only"),
        ("edit_file", {"path": "none", "old": "1", "new": "2"}, "write_file"),
        ("write_file", {"path": "a.py", "content": "\ud800"}, "surrogate"),
    ]:
        with pytest.raises(ToolError, match=cause):
            shared.call(tool, **arguments)
    assert {name: (repo / name).read_bytes() for name in files} == files


def test_a_failed_edit_does_not_reveal_a_guarded_file(shared, repo):
    write(repo, {".env": "KEY=hunter2\n"})
    shared.may_read, shared.decide = lambda path: path != "a.py", deny
    for path in (".env", "a.py"):
        with pytest.raises(ToolError, match=r"^Denied\.$"):
            shared.edit_file(path=path, old="KEY=hunter", new="x")
    assert [(a.kind, a.risks) for a in shared.actions] == [("read", ("secret",)), ("read", ())]


def test_notebooks_are_edited_by_cell(writer):
    import nbformat
    from nbformat import v4

    path = writer.root / "n.ipynb"
    output = v4.new_output("stream", text="é\n")
    cells = [v4.new_code_cell(f"x = {n}", outputs=[output], execution_count=n) for n in range(3)]
    nbformat.write(v4.new_notebook(cells=cells), path)
    writer.edit_notebook(path="n.ipynb", cell=1, source="x = 5\ny = 6")
    assert writer.actions[-1].diff.endswith(" [cell 1: code]\n-x = 1\n+x = 5\n+y = 6\n")
    writer.edit_notebook(path="n.ipynb", cell=0, source="# Title", cell_type="markdown")
    writer.edit_notebook(path="n.ipynb", action="insert", source="last")
    writer.edit_notebook(path="n.ipynb", action="insert", cell=0, source="first")
    writer.edit_notebook(path="n.ipynb", action="delete", cell=0)
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert [cell.source for cell in notebook.cells] == ["# Title", "x = 5\ny = 6", "x = 2", "last"]
    assert [cell.id for cell in notebook.cells[:3]] == [cell.id for cell in cells]
    assert notebook.cells[1].outputs == [] and notebook.cells[2] == cells[2]
    assert path.read_text() == nbformat.writes(notebook) + "\n"
    writer.edit_notebook(path="new.ipynb", action="insert", source="1")
    nbformat.validate(json.loads((writer.root / "new.ipynb").read_text()))


def test_a_notebook_keeps_its_layout_and_stays_valid(writer):
    cell = {"source": "a", "cell_type": "markdown", "metadata": {}}
    text = json.dumps({"cells": [cell], "nbformat": 4, "nbformat_minor": 2}, indent=2)
    before = BOM + text.replace("\n", "\r\n").encode()
    write(writer.root, {"n.ipynb": before})
    writer.edit_notebook(path="n.ipynb", action="insert", source="b")
    assert b'"id"' not in (writer.root / "n.ipynb").read_bytes()
    writer.edit_notebook(path="n.ipynb", action="delete", cell=1)
    for tool, arguments, cause in [
        ("edit_notebook", {"cell": 1, "source": ""}, "has 1 cell"),
        ("edit_notebook", {"source": ""}, "Give `cell`"),
        ("edit_notebook", {"cell": 0}, "Give the cell's whole"),
        ("edit_file", {"old": '"a"', "new": '"a'}, "invalid notebook"),
        ("edit_file", {"old": "x = 1\ny", "new": ""}, "Use edit_notebook"),
        ("write_file", {"content": "[cell 0: code]"}, "invalid notebook"),
    ]:
        with pytest.raises(ToolError, match=cause):
            writer.call(tool, path="n.ipynb", **arguments)
    assert (writer.root / "n.ipynb").read_bytes() == before
