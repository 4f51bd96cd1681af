"""Whether a merge still stands after the user has gone on working, and undoing it then."""

import shutil

import nbformat
import pytest
from repos import commit, git, write
from scripts import run_command, write_file

import jupyter_agents as ja

HELPER = "def f():\n    return 1\n"


def notebook(*sources):
    cells = [nbformat.v4.new_code_cell(text, id=f"c{n}") for n, text in enumerate(sources)]
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells)) + "\n"


def by_git(*commands):
    return lambda repo: [git(repo, *command.split()) for command in commands]


def reformatted(*commands):
    return lambda repo: (write(repo, {"a.py": "A = 2\n"}), by_git(*commands)(repo))


@pytest.fixture
def changed_a(project, model):
    model.on("Set A", [write_file("a.py", "A=2\n"), "Done."])
    return project.spawn("Set A").wait()


@pytest.mark.parametrize("committing", [True, False])
def test_a_cell_that_the_user_edited_is_not_added_again(project, model, repo, committing):
    commit(repo, {"n.ipynb": notebook("x = 1")})
    add = run_command(f"cat > n.ipynb <<'END'\n{notebook('x = 1', 'plot(x)')}END")
    model.on("Plot", [add, "Done.", write_file("b.py", "B = 2\n"), "Done."])
    instance = project.spawn("Plot").wait()
    instance.merge(commit=committing)
    commit(repo, {"n.ipynb": (edited := notebook("x = 1", "plot(x, 'red')"))})
    assert instance.send("Now B").wait().merge().files == ["b.py"]
    assert (repo / "n.ipynb").read_text() == edited


@pytest.mark.parametrize("has_git", [True, False])
def test_a_renamed_file_does_not_come_back(project, model, repo, has_git):
    if not has_git:
        shutil.rmtree(repo / ".git")
    model.on("Help", [write_file("helper.py", HELPER), "Done."])
    instance = project.spawn("Help").wait()
    merged = instance.merge()
    (repo / "helper.py").rename(repo / "util.py")
    if has_git:
        by_git("add --all", "commit -m Rename")(repo)
    assert instance.merge() == merged and not (repo / "helper.py").exists()
    with pytest.raises(ja.Refused):
        merged.undo()
    assert instance.status == "merged" and (repo / "util.py").read_text() == HELPER


@pytest.mark.parametrize(
    "rewrite",
    [
        reformatted("commit -a --amend -m Mine"),
        reformatted("reset --soft HEAD~", "commit -a -C ORIG_HEAD"),
        lambda repo: (
            by_git("reset --soft HEAD~", "commit -m Squash")(repo),
            commit(repo, {"a.py": "A = 2\n"}),
        ),
    ],
)
def test_a_rewritten_merge_stands_and_undo_spares_the_rewrite(changed_a, repo, rewrite):
    merged = changed_a.merge()
    rewrite(repo)
    with pytest.raises(ja.Refused, match="destroy"):
        merged.undo()
    assert changed_a.merge() == merged and (repo / "a.py").read_text() == "A = 2\n"


def test_an_amended_merge_is_undone(changed_a, repo):
    merged = changed_a.merge()
    write(repo, {"b.py": "mine\n"})
    git(repo, "commit", "-a", "--amend", "-m", "Mine")
    merged.undo()
    assert [(repo / name).read_text() for name in ("a.py", "b.py")] == ["A = 1\n", "mine\n"]


@pytest.mark.parametrize(
    "drop", [by_git("reset --hard HEAD~"), by_git("revert -n HEAD", "commit -m No")]
)
def test_a_merge_that_was_dropped_is_made_again(changed_a, repo, drop):
    merged = changed_a.merge()
    drop(repo)
    assert changed_a.merge() != merged and (repo / "a.py").read_text() == "A=2\n"
    drop(repo)
    commit(repo, {"a.py": "A = 3\n"})
    with pytest.raises(ja.MergeConflict):
        changed_a.merge()
