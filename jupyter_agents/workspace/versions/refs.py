"""Branches, worktrees and the hidden references that keep removed work."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ...core.errors import Refused
from .. import disk
from .git import GitError
from .git_store import GitStore
from .objects import US

BRANCHES = "refs/heads/"
OURS = "agents/instance/"
KEPT = "refs/jupyter-agents/"

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Branch(NamedTuple):
    tip: str
    time: int
    current: bool
    worktree: str  # where it is checked out, if anywhere


def branch_for(id: str, name: str | None) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", (name or "").lower())[:40].strip("-")
    return f"{OURS}{words}-{id}" if words and words != id else OURS + id


def is_ours(branch: str, id: str) -> bool:
    """Whether we named the branch, and so may delete it."""
    return branch.startswith(OURS) and branch.endswith(id)


def branches(store: GitStore) -> dict[str, Branch]:
    fields = "%(refname)%00%(objectname)%00%(committerdate:unix)%00%(HEAD)%00%(worktreepath)"
    listed = store.git.text("for-each-ref", f"--format={fields}", BRANCHES)
    rows = (line.split("\0") for line in listed.split("\n") if line)
    return {
        ref.removeprefix(BRANCHES): Branch(tip, int(time), mark == "*", worktree)
        for ref, tip, time, mark, worktree in rows
    }


def update(store: GitStore, refs: Mapping[str, str | None]) -> None:
    """Set references, or delete those given None, all or none."""
    lines = [f"update {ref} {to}\n" if to else f"delete {ref}\n" for ref, to in refs.items()]
    if lines:
        store.git("update-ref", "-m", "jupyter-agents", "--stdin", input="".join(lines).encode())


def check_name(store: GitStore, branch: str) -> None:
    try:
        valid = store.git.text("check-ref-format", "--branch", branch) == branch
    except (GitError, ValueError):
        valid = False
    if not valid:
        raise ValueError(f"{branch!r} is not a valid branch name. Use one like 'fix/prices'.")


def add_worktree(store: GitStore, folder: Path, branch: str) -> Path:
    """Register an empty worktree, and return git's folder for it."""
    # A kill may have left this folder registered, with nothing of ours to say so.
    for entry in store.common.glob("worktrees/*/gitdir"):
        if os.fsdecode(entry.read_bytes()).rstrip("\n") == str(folder / ".git"):
            disk.erase(entry.parent)
    store.git("worktree", "add", "--quiet", "--no-checkout", str(folder), branch)
    own = folder / (folder / ".git").read_text().removeprefix("gitdir: ").rstrip("\n")
    for inherited in ("config.worktree", "info/sparse-checkout"):
        (own / inherited).unlink(missing_ok=True)
    return own


def current(store: GitStore) -> str:
    """The reference that a commit in the user's checkout moves."""
    return store.git.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)) or "HEAD"


def author(store: GitStore) -> str:
    """The user, if git knows who they are."""
    known = store.git.text("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT", ok=(0, 128))
    return known.rsplit(" ", 2)[0] or US


def holders(store: GitStore, commit: str) -> list[str]:
    """The branches, tags and remote branches that have a commit, but for ours."""
    places = (BRANCHES, "refs/tags/", "refs/remotes/")
    listed = store.git.text("for-each-ref", "--format=%(refname)", f"--contains={commit}", *places)
    return [ref for ref in listed.split("\n") if ref and OURS not in ref]


def is_ancestor(store: GitStore, commit: str, of: str) -> bool:
    return store.git.text("merge-base", commit, of, ok=(0, 1, 128)) == commit


def refuse_if_busy(store: GitStore) -> None:
    for marker, operation in _UNDER_WAY.items():
        if (store.git_dir / marker).exists():
            raise Refused(
                f"The project is in the middle of a git {operation}. Finish it, or run "
                f"`git {operation} --abort`, and try again."
            )
