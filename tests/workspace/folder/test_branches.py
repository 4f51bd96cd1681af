import shutil
import time
from pathlib import Path

import pytest
from desk import branches_of, files_in, state_of
from repos import commit, git, write

from jupyter_agents.core.errors import Refused
from jupyter_agents.workspace.versions.git import GitError
from jupyter_agents.workspace.versions.git_store import GitStore


@pytest.fixture
def wait_days(monkeypatch):
    now = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


def test_released_work_can_be_read_restored_and_followed_up(either, repo):
    write(repo, {"b.py": "uncommitted"})
    checkout = either.start()
    write(checkout.root, {"a.py": "unsaved\n"})
    work = either.release(checkout.work)
    assert (work.branch, work.path, checkout.root.exists()) == (None, None, False)
    if checkout.work.branch:
        git(repo, "gc", "-q", "--prune=now")
    either.tidy(now=True)
    assert "+unsaved" in either.diff([work]).text
    work = either.restore(work)
    assert work.branch == checkout.work.branch
    write(repo, {"b.py": "later"})
    again = either.resume(work)
    assert again.root != repo and (again.root / "b.py").read_text() == "uncommitted"
    assert [file.path for file in either.save(again, {"c.py": ""}).files] == ["a.py", "c.py"]


def forget_worktrees(repo, work):
    shutil.rmtree(repo / ".git/worktrees")


@pytest.mark.parametrize(
    "mishap",
    [
        lambda repo, work: None,
        lambda repo, work: shutil.rmtree(work.path),
        lambda repo, work: git(repo, "worktree", "remove", "--force", work.path),
        forget_worktrees,
    ],
)
def test_a_resumed_instance_keeps_its_first_base(desk, repo, mishap):
    checkout = desk.start()
    write(checkout.root, {"a.py": "A = 2\n"})
    desk.restart()
    work = desk.salvage(checkout.work)
    commit(repo, {"later.py": ""})
    mishap(repo, work)
    again = desk.resume(work)
    work = desk.save(again, {"b.py": "B = 2\n"})
    assert (work.base, [file.path for file in work.files]) == (checkout.work.base, ["a.py", "b.py"])
    assert git(again.root, "status", "--porcelain") == ""


def test_work_whose_branch_is_gone_stays_stopped(desk, repo):
    work = desk.did({"a.py": "A = 2\n"})
    assert desk.gone(work) is None
    git(repo, "update-ref", "-d", f"refs/heads/{work.branch}")
    write(Path(work.path), {"b.py": "unsaved"})
    work = desk.salvage(work)
    assert "is gone" in desk.gone(work)
    with pytest.raises(Refused, match="is gone"):
        desk.resume(work)


def test_cleaning_takes_old_and_merged_branches_of_ours_only(desk, repo, wait_days):
    old, live, dirty, named, taken = (desk.did({f"{n}.py": ""}) for n in range(5))
    write(Path(dirty.path), {"a.py": "uncommitted"})
    desk.switch("mine", create=True, work=named)
    git(repo, "branch", "agents/instance/by-hand")
    git(repo, "merge", taken.branch)
    assert [work.id for work in desk.tidy().works] == [taken.id]
    wait_days(15)
    (cleaned,) = desk.tidy(keep=[live.id]).works
    assert branches_of(repo) == [
        "agents/instance/by-hand",
        live.branch,
        dirty.branch,
        "main",
        "mine",
    ]
    assert Path(dirty.path, "a.py").read_text() == "uncommitted"
    assert cleaned.id == old.id
    assert desk.merge(cleaned, "Late").files == ("0.py",)


def test_removed_work_expires(either, repo, wait_days):
    work, kept = either.release(either.did({"a.py": "old"})), either.did({"b.py": "kept"})
    write(Path(kept.path), {"c.py": "unsaved"})
    wait_days(29)
    either.tidy(now=True)
    assert "+old" in either.diff([work]).text
    wait_days(31)
    either.tidy(now=True)
    with pytest.raises(Refused, match="30 days"):
        either.restore(work)
    assert either.merge(either.salvage(kept), "Late").files == ("b.py", "c.py")
    if kept.branch:
        assert git(repo, "for-each-ref", "refs/jupyter-agents") == ""


def test_a_workspace_that_cannot_be_read_counts_as_dirty(desk, repo, wait_days, monkeypatch):
    def failing(*arguments):
        raise GitError("git took too long")

    stale, merged = desk.did({"a.py": "1"}), desk.did({"b.py": "2"})
    monkeypatch.setattr(GitStore, "touched", failing)
    desk.release(merged)
    wait_days(60)
    desk.tidy(now=True)
    assert Path(stale.path, "a.py").exists() and Path(merged.path, "b.py").exists()
    assert stale.branch in branches_of(repo)


def test_a_group_merge_leaves_a_workspace_that_the_user_edited(desk, repo):
    edited, plain = desk.did({"a.py": "1"}), desk.did({"b.py": "2"})
    write(Path(edited.path), {"a.py": "by hand"})
    assert [work.branch for work in desk.release_all([edited, plain])] == [None, None]
    desk.close()
    assert branches_of(repo) == ["main"] and not Path(plain.path).exists()
    assert "+by hand" in desk.diff([desk.restore(edited)]).text


def test_edits_by_hand_are_found_before_a_group_merge(either):
    works = [either.did({"a.py": "theirs"}) for _ in range(3)]
    time.sleep(0.02)  # a tick of the file system's clock
    write(Path(works[0].path), {"a.py": "by hand"})
    write(Path(works[1].path), {"docs/new.md": "by hand"})
    saved = either.salvage_all(works)
    assert ["+by hand" in either.diff([w]).text for w in either.release_all(saved)] == [1, 1, 0]


def test_clean_shows_and_frees_the_disk(desk):
    kept = desk.did({"a.py": "1"})
    desk.release(desk.did({"b.py": "x" * 5000}))
    rows = {row.what: row for row in desk.tidy(now=True).rows}
    assert rows["spare workspace"].freed and rows["spare workspace"].bytes > 5000
    assert (rows["workspace"].id, rows["workspace"].freed) == (kept.id, False)
    assert not any((desk.home / "spare").glob("*/*"))


def test_a_workspace_moves_only_to_a_new_branch(desk, repo):
    checkout = desk.start()
    work = desk.save(checkout, {"a.py": "1"})
    with pytest.raises(Refused, match="only to a new branch"):
        desk.switch("main", create=False, work=work)
    with pytest.raises(Refused, match="already exists"):
        desk.switch("main", create=True, work=work)
    assert desk.switch("fix/a", create=True, work=work).branch == "fix/a"
    work = desk.save(checkout, {"a.py": "2"})
    assert git(checkout.root, "branch", "--show-current") == "fix/a"
    assert desk.branches() == [
        {"name": "fix/a", "current": False, "held_by": work.id},
        {"name": "main", "current": True, "held_by": None},
    ]
    assert desk.release(work).branch == "fix/a" and git(repo, "show", "fix/a:a.py") == "2"


def test_switching_the_project_never_stashes_or_discards(desk, repo):
    held = desk.did({"b.py": ""})
    desk.switch("other", create=True)
    commit(repo, {"a.py": "other", "local.cfg": "tracked"})
    desk.switch("main", create=False)
    for mess in ({"local.cfg": "mine", ".gitignore": "*.cfg"}, {"a.py": "dirty"}):
        write(repo, mess)
        before = state_of(repo)
        with pytest.raises(Refused, match="would be overwritten"):
            desk.switch("other", create=False)
        assert state_of(repo) == before
    with pytest.raises(Refused, match="already"):
        desk.switch(held.branch, create=False)
    for name in ("--discard-changes", "-", "a b", "", "@{-1}", "a\0"):
        with pytest.raises(ValueError, match="not a valid branch"):
            desk.switch(name, create=False)
    assert files_in(repo)["a.py"] == b"dirty"
