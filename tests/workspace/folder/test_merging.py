import os
from pathlib import Path

import pytest
from desk import branches_of, change, files_in, numbered, state_of
from repos import commit, git, write

from jupyter_agents.core.errors import MergeConflict, Overlap, Refused
from jupyter_agents.core.work import Clash


def settle(repo, files):
    """The user's own edits, committed where there is git."""
    change(repo, files)
    if (repo / ".git").exists():
        git(repo, "add", "--all")
        git(repo, "commit", "-m", "The user's")


def test_staged_unstaged_untracked_and_stashed_work_is_untouched(desk, repo):
    write(repo, {"b.py": "stashed\n"})
    git(repo, "stash")
    write(repo, {"b.py": "staged\n"})
    git(repo, "add", "b.py")
    write(repo, {"b.py": "unstaged\n", "mine.txt": "untracked\n"})
    before = state_of(repo)
    work, cancelled = desk.did({"a.py": "A = 2\n"}), desk.did({"b.py": "B = 2\n"})
    desk.release(cancelled)
    assert state_of(repo) == before
    merged = desk.merge(work, "Change a\n\nBecause.")
    assert git(repo, "log", "-1", "--format=%an|%s|%P", "--name-only").split() == [
        "Test|Change",
        f"a|{before[1][1]}",
        "a.py",
    ]
    assert git(repo, "status", "--porcelain") == "MM b.py\n?? mine.txt"
    desk.release(work)
    desk.undo(merged)
    assert state_of(repo) == before
    assert branches_of(repo) == ["main"] and len(git(repo, "worktree", "list").splitlines()) == 1
    git(repo, "fsck", "--strict")


def staged_only(repo):
    write(repo, {"a.py": "staged"})
    git(repo, "add", "a.py")
    write(repo, {"a.py": "A = 1\n"})


def hidden_from_status(repo):
    git(repo, "update-index", "--assume-unchanged", "a.py")
    write(repo, {"a.py": "local"})


@pytest.mark.parametrize(
    ("mess", "named"),
    [
        (lambda repo: write(repo, {"a.py": "mine"}), "a.py"),
        (lambda repo: change(repo, {"a.py": None}), "a.py"),
        (staged_only, "a.py"),
        (hidden_from_status, "a.py"),
        (lambda repo: write(repo, {"new/c.py": "mine"}), "new/c.py"),
        (lambda repo: write(repo, {"new/c.py": "mine", ".gitignore": "new/"}), "new/c.py"),
        (lambda repo: write(repo, {"new": "a file"}), "new"),
        (lambda repo: write(repo, {"new/c.py/x": "in a folder"}), "new/c.py/x"),
        (lambda repo: (repo / "new").symlink_to("docs"), "new"),
    ],
)
def test_an_overlap_is_refused_with_the_files(desk, repo, mess, named):
    work = desk.did({"a.py": "A = 2\n", "b.py": "B = 2\n", "new/c.py": "C = 1\n"})
    mess(repo)
    before = state_of(repo)
    with pytest.raises(Overlap, match=r"merge\(commit=False\)") as refusal:
        desk.merge(work, "Change")
    assert refusal.value.files == [named] and named in str(refusal.value)
    assert state_of(repo) == before


def test_an_ignored_file_is_not_overwritten_without_a_commit_either(either, repo):
    work = either.did({"local.cfg": "theirs"})
    write(repo, {"local.cfg": "mine", ".gitignore": "*.cfg"})
    with pytest.raises(Refused, match=r"overwrite local\.cfg"):
        either.merge(work, "Add", commit=False)
    assert (repo / "local.cfg").read_text() == "mine"


@pytest.mark.parametrize("marker", ["MERGE_HEAD", "rebase-merge/onto", "CHERRY_PICK_HEAD"])
def test_refused_in_the_middle_of_a_git_operation(desk, repo, marker):
    work = desk.did({"a.py": "A = 2\n"})
    write(repo / ".git", {marker: git(repo, "rev-parse", "HEAD")})
    with pytest.raises(Refused, match="middle of"):
        desk.merge(work, "Change")


def test_merges_into_a_dirty_file_without_a_commit(desk, repo):
    head = commit(repo, {"a.py": numbered()})
    write(repo, {"a.py": numbered(l1="before")})
    work = desk.did({"a.py": numbered(l1="before", l10="theirs")})
    write(repo, {"a.py": numbered(l1="before", l20="after")})
    merged = desk.merge(work, "Change", commit=False)
    assert (repo / "a.py").read_text() == numbered(l1="before", l10="theirs", l20="after")
    assert (merged.commit, git(repo, "rev-parse", "HEAD")) == (None, head)
    assert git(repo, "diff", "--cached") == ""
    write(repo, {"a.py": numbered(l1="later", l10="theirs", l20="after")})
    desk.undo(merged)
    assert (repo / "a.py").read_text() == numbered(l1="later", l20="after")


def test_work_that_the_user_has_since_dropped_is_not_committed(desk, repo):
    commit(repo, {"a.py": numbered()})
    write(repo, {"a.py": numbered(l1="private")})
    work = desk.did({"a.py": numbered(l1="private", l10="theirs")})
    git(repo, "stash")
    desk.merge(work, "Change")
    assert (repo / "a.py").read_text() == numbered(l10="theirs")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"a.py": "A = 2\n"}, {"a.py": "A = 3\n"}),
        ({"a.py": "A = 2\n"}, {"a.py": None}),
        ({"a.py": None}, {"a.py": "A = 3\n"}),
        ({"c": "one"}, {"c": "two"}),
        ({"c": b"\0one"}, {"c": b"\0two"}),
        ({"c": "file"}, {"c/d": "folder"}),
        ({"c/d": "folder"}, {"c": "file"}),
        ({"a.py": None, "x.py": "A = 1\n"}, {"a.py": None, "y.py": "A = 1\n"}),
    ],
)
def test_a_conflict_changes_nothing(either, repo, theirs, ours):
    work = either.did(theirs | {"b.py": "B = 2\n"})
    settle(repo, ours)
    before = state_of(repo)
    with pytest.raises(MergeConflict, match=r"resolve\(\)") as conflict:
        either.merge(work, "Change")
    assert conflict.value.files in (["a.py"], ["c"])
    assert state_of(repo) == before


def test_resolving_a_conflict(either, repo):
    work = either.did({"a.py": "A = 2\n", "b.py": "B = 2\n"})
    settle(repo, {"a.py": "A = 3\n", "later.py": ""})
    work, conflicts = either.rebase(work)
    checkout = either.resume(work)
    assert conflicts == ["a.py"] and (checkout.root / "later.py").exists()
    marked = "<<<<<<< project\nA = 3\n=======\nA = 2\n>>>>>>> instance\n"
    assert (checkout.root / "a.py").read_text() == marked
    with pytest.raises(MergeConflict, match="markers"):
        either.merge(either.save(checkout), "Change")
    assert either.merge(either.save(checkout, {"a.py": "A = 5\n"}), "Fix").files == ("a.py", "b.py")


@pytest.mark.parametrize("mover", ["user", "instance"])
def test_an_edit_follows_a_rename(either, repo, mover):
    settle(repo, {"a.py": numbered()})
    move, edit = {"a.py": None, "lib/a.py": numbered(l1="moved")}, {"a.py": numbered(l9="edit")}
    work = either.did(edit if mover == "user" else move)
    settle(repo, move if mover == "user" else edit)
    either.merge(work, "Change")
    assert (repo / "lib/a.py").read_text() == numbered(l1="moved", l9="edit")
    assert not (repo / "a.py").exists()


def test_modes_links_and_files_that_become_folders(either, repo):
    (repo / "a.py").chmod(0o600)
    checkout, before = either.start(), state_of(repo)
    change(checkout.root, {"docs/notes.md": None, "b.py": None, "b.py/inner": "x"})
    (checkout.root / "docs").rmdir()
    (checkout.root / "docs").symlink_to("b.py")
    (checkout.root / "a.py").chmod(0o755)
    merged = either.merge(either.save(checkout, {os.fsdecode(b"caf\xe9\n"): "1"}), "Reshape")
    assert files_in(repo) == files_in(checkout.root)
    assert (repo / "a.py").stat().st_mode & 0o777 == 0o700
    either.undo(merged)
    assert state_of(repo) == before


def test_merges_in_parts_and_after_a_follow_up(either, repo):
    work = either.did({"a.py": "A = 2\n", "docs/notes.md": None, "docs/n.md": "# Notes\n"})
    with pytest.raises(ValueError, match=r"Did you mean 'a\.py'"):
        either.merge(work, "Part", paths=["a.pyy"])
    first = either.merge(work, "Part", paths=["docs/n.md"])
    assert (first.files, first.complete) == (("docs/n.md", "docs/notes.md"), False)
    settle(repo, {"docs/n.md": "The user's\n"})
    rest = either.merge(work, "Rest", earlier=[first])
    assert (rest.files, rest.complete) == (("a.py",), True)
    work = either.save(either.resume(either.release(work)), {"a.py": "A = 3\n"})
    assert either.merge(work, "Again", earlier=[first, rest]).files == ("a.py",)
    assert (repo / "a.py").read_text() == "A = 3\n"


def test_a_group_merges_in_order_past_those_that_cannot(desk, repo):
    commit(repo, {"a.py": numbered()})
    edits = [numbered(l1="one"), numbered(l1="rival"), numbered(l9="two")]
    works = [*(desk.did({"a.py": text}) for text in edits), desk.did({"b.py": ""}), desk.did({})]
    write(repo, {"b.py": "dirty"})
    one, rival, two, dirty, empty = desk.merge_all([(work, work.id, ()) for work in works])
    assert (type(rival), type(dirty), empty.commit) == (MergeConflict, Overlap, None)
    assert git(repo, "log", "-2", "--format=%H").split() == [two.commit, one.commit]
    assert (repo / "a.py").read_text() == numbered(l1="one", l9="two")
    desk.undo(one)
    assert (repo / "a.py").read_text() == numbered(l9="two")


def test_undo_after_a_restart_and_later_commits(either, repo):
    settle(repo, {"a.py": numbered()})
    merged = either.merge(either.did({"a.py": numbered(l1="theirs"), "c.py": "C"}), "Change")
    settle(repo, {"a.py": numbered(l1="theirs", l9="later")})
    either.restart()
    assert either.stands(merged)
    either.undo(merged)
    assert (repo / "a.py").read_text() == numbered(l9="later") and not (repo / "c.py").exists()
    assert not either.stands(merged)
    with pytest.raises(Refused, match="undone already"):
        either.undo(merged)


@pytest.mark.parametrize("edit", [write, settle])
def test_undo_refuses_to_destroy_later_edits(either, repo, edit):
    merged = either.merge(either.did({"a.py": "A = 2\n", "c.py": "C\n"}), "Change")
    edit(repo, {"c.py": "C\nmine\n"})
    before = state_of(repo)
    with pytest.raises(Refused, match=r"c\.py"):
        either.undo(merged)
    assert state_of(repo) == before and either.stands(merged)


def test_undo_does_not_rewrite_a_commit_that_was_shared(desk, repo):
    merged = desk.merge(desk.did({"a.py": "A = 2\n"}), "Change")
    git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    desk.undo(merged)
    assert git(repo, "log", "-1", "--format=%s %P") == f'Revert "Change" {merged.commit}'


def test_a_merge_that_git_took_back_no_longer_stands(desk, repo):
    git(repo, "branch", "other")
    work = desk.did({"a.py": "A = 2\n"})
    merged = desk.merge(work, "Change")
    git(repo, "switch", "other")
    with pytest.raises(Refused, match="is on main"):
        desk.undo(merged)
    git(repo, "switch", "main")
    git(repo, "revert", "--no-edit", "HEAD")
    assert not desk.stands(merged)
    assert desk.merge(work, "Again").files == ("a.py",)


def test_a_shared_instance_can_be_undone_around_the_users_edits(either, repo):
    write(repo, {"a.py": numbered()})
    checkout = either.start(isolation="shared")

    def edit(files):
        for path in files:
            either.run(checkout.before_write(path))
            write(repo, {path: files[path]})
            either.run(checkout.after_write(path))

    edit({"a.py": numbered(l1="one"), "new/c.py": "C"})
    write(repo, {"a.py": numbered(l1="one", l9="mine")})
    edit({"a.py": numbered(l1="two", l9="mine")})
    write(repo, {"new/c.py": "mine"})
    work = either.save(checkout)
    assert [(file.path, file.added) for file in work.files] == [("a.py", 1), ("new/c.py", 1)]
    assert "+mine" not in either.diff([work]).text
    with pytest.raises(Refused, match=r"new/c\.py"):
        either.take_back(work)
    write(repo, {"new/c.py": "C"})
    assert either.take_back(work).files == ()
    assert (repo / "a.py").read_text() == numbered(l9="mine") and not (repo / "new").exists()


def test_clashes_include_unsaved_work(either, repo):
    settle(repo, {"a.py": numbered()})
    first, apart = either.did({"a.py": numbered(l1="1")}), either.did({"a.py": numbered(l9="2")})
    live, follower = either.start(), either.did({"a.py": numbered(l9="3")}, after=[apart])
    write(live.root, {"a.py": numbered(l1="rival")})
    assert either.clashes([first, apart, live.work]) == [
        Clash("a.py", "i001", "i002", False),
        Clash("a.py", "i001", "i003", True),
        Clash("a.py", "i002", "i003", False),
    ]
    assert either.clashes([apart, follower]) == []


def test_work_builds_on_work_and_combines(either, repo):
    write(repo, {"mine.txt": "uncommitted"})
    root = either.did({"a.py": "A = 2\n"})
    left = either.did({"a.py": "A = 3\n"}, after=[root])
    right = either.did({"b.py": "B = 2\n"}, after=[root])
    assert [file.path for file in right.files] == ["b.py"]
    reader = either.start(read_only=True, after=[left, right])
    assert not reader.writable
    assert files_in(reader.root) == files_in(repo) | {"a.py": b"A = 3\n", "b.py": b"B = 2\n"}
    rival = either.did({"a.py": "A = 9\n"})
    with pytest.raises(MergeConflict) as conflict:
        either.combine("run", [root, left, right, rival])
    assert conflict.value.files == ["a.py"]
    rival, _ = either.rebase(rival, onto=[root, left, right])
    rival = either.save(either.resume(rival), {"a.py": "A = 12\n"})
    either.combine("run", [root])
    run = either.combine("run", [rival, root, left, right])
    assert Path(either.resume(run).root, "b.py").read_text() == "B = 2\n"
    assert either.merge(run, "The run").files == ("a.py", "b.py")
    assert (repo / "a.py").read_text() == "A = 12\n"


def test_builds_on_work_that_is_merged_already(either, repo):
    first = either.did({"a.py": "A = 2\n"})
    second = either.did({"a.py": "A = 3\n"}, after=[first])
    either.merge_all([(first, "First", ()), (second, "Second", ())])
    assert (either.start(after=[second]).root / "a.py").read_text() == "A = 3\n"
