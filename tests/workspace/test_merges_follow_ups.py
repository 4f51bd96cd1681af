"""What is left to merge after a part, a follow-up, a conflict or an edit by hand."""

import pytest
from desk import branches_of, numbered
from repos import commit, git, write
from scripts import read_file, until, write_file

import jupyter_agents as ja
from jupyter_agents.workspace.checkouts import lifecycle

SET_A, SET_B = write_file("a.py", "A = 2\n"), write_file("b.py", "B = 2\n")


def changed(instance):
    listed = instance.files.path.tolist()
    assert [file.path for file in instance.diff().files] == listed
    return listed


def test_a_follow_up_can_take_back_what_was_merged(project, model, repo):
    model.on("Set", [SET_A, "Done.", write_file("a.py", "A = 1\n"), "Back."])
    instance = project.spawn("Set").wait()
    instance.merge()
    assert changed(instance.send("Put it back").wait()) == ["a.py"]
    back = instance.merge()
    assert (back.files, (repo / "a.py").read_text()) == (["a.py"], "A = 1\n")
    assert instance.merge() == back
    assert changed(instance.undo()) == ["a.py"] and (repo / "a.py").read_text() == "A = 2\n"


def test_the_diff_is_of_what_is_left_until_nothing_is(project, model, repo, tmp_path):
    model.on("Set", [SET_A, "Done.", SET_B, write_file("c.py", "C\n"), "Done.", "Because."])
    instance = project.spawn("Set").wait()
    instance.merge()
    assert changed(instance.send("More").wait()) == ["b.py", "c.py"]
    (tmp_path / "patch").write_text(str(instance.diff()))
    git(repo, "apply", "--check", tmp_path / "patch")
    instance.merge(paths="b.py")
    assert changed(instance) == ["c.py"]
    last = instance.merge()
    assert changed(instance) == ["a.py", "b.py", "c.py"]
    assert instance.send("Why?").wait().merge() == last
    assert changed(instance.undo()) == ["c.py"] and not (repo / "c.py").exists()


def test_a_later_instance_gets_an_unmerged_follow_up(project, model):
    model.on("Set", [SET_A, "Done.", SET_B, "Done."])
    model.on("Look", [read_file("b.py"), "Seen."])
    first = project.spawn("Set").wait()
    first.merge()
    project.spawn("Look", after=[first.send("More").wait()]).wait()
    assert "B = 2" in model.requests[-1].results[-1]


def test_a_merge_from_before_resolve_is_undone_and_made_again(project, model, repo):
    model.on("Set", [SET_A, SET_B, "Done.", write_file("b.py", "B = 23\n"), "Done."])
    instance = project.spawn("Set").wait()
    part = instance.merge(paths="a.py")
    commit(repo, {"b.py": "B = 3\n"})
    assert changed(instance.resolve().wait()) == instance.merge().files == ["b.py"]
    part.undo()
    assert [(repo / name).read_text() for name in ("a.py", "b.py")] == ["A = 1\n", "B = 23\n"]
    assert instance.merge().files == ["a.py"] and (repo / "a.py").read_text() == "A = 2\n"


@pytest.fixture
def edited_pair(project, model):
    """The first has an edit that a quick look misses: in place, to a file that it left alone."""
    for name in "pq":
        model.on(f"Add {name}", [write_file(f"{name}.py", name), "Done."])
    group = ja.Group([project.spawn("Add p"), project.spawn("Add q")]).wait()
    (group[0].path / "b.py").write_text("by hand\n")
    return group


def test_a_group_merges_the_edit_by_hand_that_its_diff_showed(edited_pair):
    assert "+by hand" in str(edited_pair.diff())
    assert edited_pair.merge().files.tolist() == [["b.py", "p.py"], ["q.py"]]


@pytest.mark.parametrize("cut_short", [False, True])
def test_an_edit_found_after_a_group_merge_is_due(
    edited_pair, project, repo, monkeypatch, cut_short
):
    edited, path = edited_pair[0], edited_pair[0].path
    if cut_short:
        monkeypatch.setattr(lifecycle, "tidy", lambda stores, id: True)
    edited_pair.merge()
    if cut_short:
        project.clean()
    until(lambda: edited.status == "done")
    assert (edited.path, changed(edited), edited_pair[1].status) == (path, ["b.py"], "merged")
    assert edited.merge().files == ["b.py"] and (repo / "b.py").read_text() == "by hand\n"


def test_a_shared_instance_is_restored_around_later_edits(project, model, repo):
    write(repo, {"a.py": numbered()})
    model.on("Set", [write_file("a.py", numbered(l1="theirs")), "Done."])
    instance = project.spawn("Set", isolation="shared", path_scope="a.py").wait()
    instance.discard().discard()
    write(repo, {"a.py": numbered(l1="mine")})
    with pytest.raises(ja.Refused, match="nothing was restored"):
        instance.restore()
    write(repo, {"a.py": numbered(l9="mine")})
    assert instance.restore().status == "done" and changed(instance) == ["a.py"]
    assert (repo / "a.py").read_text() == numbered(l1="theirs", l9="mine")
    instance.discard()
    assert (repo / "a.py").read_text() == numbered(l9="mine")


def test_run_leaves_the_branch_as_it_found_it(project, model, repo):
    model.on("Set", [SET_A, "Done."])
    instance = project.spawn("Set").wait()
    path = instance.path
    instance.merge()
    project.clean()
    assert not path.exists()
    instance.run("true")
    assert branches_of(repo) == ["main"]
    instance.undo().run("true")
    assert branches_of(repo) == [instance.branch, "main"]
