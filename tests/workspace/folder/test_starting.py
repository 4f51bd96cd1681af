import asyncio
import os
import shutil
import subprocess
import sys
import threading

import pytest
from desk import branches_of, change, files_in, state_of
from repos import commit, git, make_repo, write

from jupyter_agents.core.brief import Brief
from jupyter_agents.core.errors import Refused
from jupyter_agents.workspace.checkouts import inputs
from jupyter_agents.workspace.folder import find_root
from jupyter_agents.workspace.versions import refs, snapshot


def test_sixteen_start_at_once_while_an_editor_polls(desk, repo):
    stop, failures = threading.Event(), []

    def poll():
        while not stop.is_set():
            done = subprocess.run(["git", "status"], cwd=repo, capture_output=True)
            failures.extend([done.stderr] if done.returncode or done.stderr else [])

    async def start(n):
        taken = await desk.folder.snapshot()
        checkout = await desk.folder.open(f"n{n}", Brief("x"), taken, protected=True)
        await checkout.ready()
        write(checkout.root, {f"{n}.txt": "new"})
        return taken, await checkout.save()

    async def start_all():
        return await asyncio.gather(*map(start, range(16)))

    write(repo, {"a.py": "A = 2\n"})
    editor = threading.Thread(target=poll)
    editor.start()
    try:
        snapshots, works = zip(*desk.run(start_all()), strict=True)
        merged = desk.merge_all([(work, "Add", ()) for work in works])
    finally:
        stop.set()
        editor.join()
    assert not failures
    assert len(set(map(id, snapshots))) == 1
    assert {work.isolation for work in works} == {"worktree"}
    assert [result.files for result in merged] == [(f"{n}.txt",) for n in range(16)]


@pytest.mark.parametrize("place", [["-c", "feature"], ["--detach"]])
def test_starts_from_what_the_user_sees(desk, repo, place):
    git(repo, "clone", "--bare", ".", "../remote")
    git(repo, "remote", "add", "-f", "origin", "../remote")
    git(repo, "switch", *place)
    commit(repo, {"ahead.py": "1\n", "staged.py": "1\n"})
    write(repo, {"staged.py": "2\n"})
    git(repo, "add", "staged.py")
    change(repo, {"staged.py": "3\n", "b.py": None, "new/é 1.txt": "x"})
    index = (repo / ".git/index").read_bytes()
    checkout = desk.start(name="Fix: the Prices!")
    assert files_in(checkout.root) == files_in(repo)
    assert (repo / ".git/index").read_bytes() == index
    assert checkout.work.branch == "agents/instance/fix-the-prices-i001"
    assert git(checkout.root, "branch", "--show-current") == checkout.work.branch
    merged = desk.merge(desk.save(checkout, {"a.py": "A = 2\n"}), "Change a")
    assert git(repo, "rev-parse", "HEAD") == merged.commit != git(repo, "rev-parse", "main")


def test_untracked_secrets_and_litter_stay_behind(either, repo):
    write(
        repo, {".env": "KEY=1", "deploy/id_rsa": "k", "__pycache__/a.pyc": "x", ".env.example": ""}
    )
    assert set(files_in(either.start().root)) == {"a.py", "b.py", "docs/notes.md", ".env.example"}
    checkout = either.start(link=(".env",))
    assert (checkout.root / ".env").read_text() == "KEY=1"
    assert repo / ".env" in checkout.readable
    assert either.save(checkout).files == ()


def test_large_files_are_linked(either, repo, monkeypatch):
    monkeypatch.setattr(snapshot, "LARGEST_FILE", 100)
    monkeypatch.setattr(inputs, "LARGEST_COPY", 50)
    write(repo, {"big.csv": "x" * 101, "a.py": "#" * 101})
    checkout = either.start()
    assert [os.readlink(checkout.root / n) for n in ("a.py", "big.csv")] == [
        str(repo / "a.py"),
        str(repo / "big.csv"),
    ]
    assert either.save(checkout).files == ()


def test_a_heap_of_small_files_is_linked_and_the_code_is_not(either, repo, monkeypatch):
    monkeypatch.setattr(snapshot, "LARGEST_TOTAL", 8 * snapshot.BLOCK)
    write(repo, {"new.py": "#" * 99, **{f"images/{n}.png": "x" for n in range(20)}})
    checkout = either.start()
    assert checkout.live_inputs == ["images"] and len(files_in(checkout.root / "images")) == 20
    assert [file.path for file in either.save(checkout, {"new.py": ""}).files] == ["new.py"]


@pytest.mark.parametrize("link", ["../other", "/etc", ".git/config", "missing", "."])
def test_a_bad_link_is_named(desk, link):
    with pytest.raises(ValueError, match="link="):
        desk.snapshot(link=[link])


def no_repository(repo):
    shutil.rmtree(repo / ".git")


def no_commit(repo):
    no_repository(repo)
    git(repo, "init")


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (no_repository, "not a git repository"),
        (no_commit, "no commit"),
        (lambda repo: git(repo, "branch", "agents"), "no worktree could be made"),
        (lambda repo: (repo / ".git/worktrees").touch(), "no worktree could be made"),
        (lambda repo: (repo / ".git/index").write_text("damaged"), "index"),
    ],
)
def test_falls_back_to_a_copy_and_says_why(desk, repo, spoil, why):
    spoil(repo)
    before = files_in(repo)
    work = desk.did({"a.py": "A = 2\n"})
    assert (work.isolation, work.branch) == ("copy", None)
    assert why in work.why
    merged = desk.merge(work, "Change")
    assert (repo / "a.py").read_text() == "A = 2\n"
    desk.undo(merged)
    assert files_in(repo) == before


def test_a_chosen_copy_has_no_branch_and_merges_as_a_commit(desk, repo):
    work = desk.did({"a.py": "A = 2\n"}, isolation="copy")
    assert (work.isolation, work.why, branches_of(repo)) == ("copy", None, ["main"])
    git(repo, "gc", "-q", "--prune=now")
    assert desk.merge(work, "Change").commit == git(repo, "rev-parse", "HEAD")


def test_works_with_git_missing_from_path(repo, tmp_path):
    script = """
import sys
from pathlib import Path
from desk import Desk
with Desk(*map(Path, sys.argv[1:])) as desk:
    work = desk.did({"a.py": "A = 2\\n"})
    print(work.why, desk.diff([work]).text, desk.branches())
    desk.undo(desk.merge(work, "Change"))
    desk.merge(desk.release(work), "Change")
    desk.tidy(now=True)
"""
    env = os.environ | {"PATH": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, repo, tmp_path / "home"]
    output = subprocess.check_output(command, env=env, text=True)
    assert "git is not installed" in output and "+A = 2" in output
    assert (repo / "a.py").read_text() == "A = 2\n"


def test_a_reader_works_in_place(desk, repo, tmp_path):
    for name in ("datasets", "private"):
        (tmp_path / name).mkdir()
    (repo / "committed").symlink_to(tmp_path / "private")
    git(repo, "add", "committed")
    git(repo, "commit", "-m", "Link")
    (repo / "data").symlink_to(tmp_path / "datasets")
    checkout = desk.start(read_only=True)
    assert (checkout.root, checkout.writable, checkout.work.isolation) == (repo, False, "in_place")
    assert tmp_path / "datasets" in checkout.readable
    assert tmp_path / "private" not in checkout.readable
    assert branches_of(repo) == ["main"]
    with pytest.raises(Refused, match="read-only"):
        desk.merge(checkout.work, "Nothing")


def test_a_scoped_workspace_starts_sparse_and_is_completed_on_need(either, repo):
    write(repo, {".gitignore": "*.log\n"})
    checkout = either.start(path_scope=("docs",), ready=False)
    either.run(checkout.ready("docs/notes.md"))
    assert set(files_in(checkout.root)) == {"docs/notes.md", ".gitignore"}
    work = either.save(checkout, {"docs/notes.md": "edited", "docs/new.md": "", "docs/x.log": ""})
    assert [file.path for file in work.files] == ["docs/new.md", "docs/notes.md"]
    if work.branch:
        assert git(checkout.root, "status", "--porcelain") == ""
    write(checkout.root, {"docs/notes.md": "unsaved"})
    either.run(checkout.ready("a.py"))
    assert (checkout.root / "a.py").exists()
    assert (checkout.root / "docs/notes.md").read_text() == "unsaved"


def test_changes_outside_the_scope_are_reported_and_never_merged(either, repo):
    files = {"docs/notes.md": "in", "a.py": "out", "b.py": None, "docs2/x": "out"}
    work = either.did(files, path_scope=("docs",))
    assert work.out_of_scope == ("a.py", "b.py", "docs2/x")
    assert either.merge(work, "Notes").files == ("docs/notes.md",)
    assert (repo / "a.py").read_text() == "A = 1\n"


def test_litter_and_what_a_check_writes_are_never_committed(either):
    checkout = either.start()
    litter = ["__pycache__/a.pyc", ".pytest_cache/x", "d/.ipynb_checkpoints/n", "p.egg-info/x"]
    write(checkout.root, {"a.py": "mine", "env/pyvenv.cfg": "", **dict.fromkeys(litter, "")})

    async def check():
        async with checkout.aside():
            change(checkout.root, {"report.xml": "", "a.py": "formatted", "b.py": None})
            return await either.folder.diff([checkout.work])

    assert [file.path for file in either.run(check()).files] == ["a.py"]
    work = either.save(checkout)
    assert ([file.path for file in work.files], work.artifacts) == (["a.py"], ())
    assert "+mine" in either.diff([work]).text


def test_a_kill_during_a_check_commits_nothing_of_it(either):
    checkout = either.start()
    write(checkout.root, {"a.py": "mine"})
    check = checkout.aside()
    either.run(check.__aenter__())
    write(checkout.root, {"report.xml": ""})
    either.restart()
    assert [file.path for file in either.salvage(checkout.work).files] == ["a.py"]


def test_a_start_that_a_kill_cut_short_still_gets_a_worktree(project, repo, monkeypatch):
    add_worktree = refs.add_worktree

    def killed(*arguments):
        add_worktree(*arguments)
        raise OSError("killed before it was noted")

    with monkeypatch.context() as patch:
        patch.setattr(refs, "add_worktree", killed)
        job = project.spawn("Job").wait()
    assert job.status == "failed"
    job.retry().wait()
    assert '"worktree"' in job.events.query("kind == 'workspace'").details.item()


def test_a_reused_workspace_carries_nothing_over(either, repo):
    write(repo, {".gitignore": "data/\nout/\n", "data/x.csv": "1"})
    first = either.start()
    junk = {"a.py": "A = 2\n", "new/x": "", "out/m.pkl": "", "docs/.git/config": "", "c.pyc": ""}
    write(first.root, junk)
    write(first.scratch, {"tmp/secret": ""})
    either.release(first.work)
    (spare,) = either.home.glob("spare/*/*")
    write(repo, {"docs/notes.md": "later"})
    second = either.start()
    assert not spare.exists()
    assert files_in(second.root) == files_in(repo) | {"data/x.csv": str(repo / "data/x.csv")}
    assert not (second.root / "docs/.git").exists() and not (second.scratch / "tmp").exists()
    assert either.save(second).files == ()


def test_finds_the_root(repo, tmp_path):
    assert find_root(repo / "docs") == repo
    assert find_root(tmp_path) == tmp_path


def test_a_moved_project_keeps_its_workspaces(desk_at, tmp_path):
    root = make_repo(tmp_path / "old", {".gitignore": "data/\n"})
    write(root, {"data/x": "1"})
    work = desk_at(root).did({"a": "1"})
    desk = desk_at(root.rename(tmp_path / "new"))
    checkout = desk.resume(work)
    assert (checkout.root / "data/x").read_text() == "1"
    assert git(checkout.root, "branch", "--show-current") == work.branch
    before = state_of(desk.root)
    desk.undo(desk.merge(desk.save(checkout), "Add"))
    assert state_of(desk.root) == before
