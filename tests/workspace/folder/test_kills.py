"""Merges that are cut short."""

import os
import signal
import subprocess
import sys

import pytest
from desk import state_of
from repos import write

from jupyter_agents.core.errors import Refused
from jupyter_agents.workspace import disk
from jupyter_agents.workspace.versions import git

CHANGES = {"a.py": "A = 2\n", "b.py": None, "new/c.py": "C = 1\n"}
DYING = """
import os, signal, sys
from pathlib import Path
from desk import Desk
from jupyter_agents.workspace.checkouts.managed import Managed

root, home, step = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])

def die_in_turn(event, arguments):
    global step
    effect = event in ("os.rename", "os.rmdir", "subprocess.Popen")
    if effect and (home / "landing.json").exists() and (step := step - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)

with Desk(root, home) as desk:
    sys.addaudithook(die_in_turn)
    desk.merge(Managed.load(desk.folder._stores, "i001").work, "Change")
"""


def test_a_kill_leaves_the_project_as_before_or_as_after(either, repo):
    write(repo, {"docs/notes.md": "uncommitted"})
    work, before = either.did(CHANGES), state_of(repo)
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    outcomes = []
    for step in range(20):
        command = [sys.executable, "-c", DYING, repo, either.home, str(step)]
        if (code := subprocess.run(command, env=env).returncode) == 0:
            break
        assert code == -signal.SIGKILL
        finished = either.recover()
        outcomes.append(bool(finished))
        if finished:
            assert (repo / "new/c.py").exists() and not (repo / "b.py").exists()
            assert either.merge(work, "Change") == finished[0][1]
            either.undo(finished[0][1])
        assert state_of(repo) == before
    assert len(outcomes) >= 4 and any(outcomes) == (work.isolation == "worktree")


def test_a_full_disk_leaves_the_project_as_before(either, repo, monkeypatch):
    work, before, write_file = either.did(CHANGES), state_of(repo), disk.write

    def failing(root, path, file):
        if path == "new/c.py":
            raise OSError(28, "No space left on device")
        write_file(root, path, file)

    monkeypatch.setattr(disk, "write", failing)
    with pytest.raises(Refused, match="No space"):
        either.merge(work, "Change")
    assert state_of(repo) == before


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_a_stale_lock_leaves_the_project_as_before(desk, repo, monkeypatch, lock):
    monkeypatch.setattr(git, "LOCK_PATIENCE", 0)
    work, before = desk.did(CHANGES), state_of(repo)
    (repo / ".git" / lock).touch()
    with pytest.raises(Refused, match=lock):
        desk.merge(work, "Change")
    assert state_of(repo) == before
