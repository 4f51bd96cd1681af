"""Git, run only in the user's own checkout, where nothing is of an instance's making."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..versions.git import Git, GitError, has_git


def git(folder: Path, *arguments: str, index: Path | None = None) -> str:
    """What it prints; nothing if there is no git or no repository."""
    options = ("--literal-pathspecs", "-c", "core.splitIndex=false")
    with suppress(GitError):
        return Git(folder, options, index).text(*arguments) if has_git() else ""
    return ""


def tracked(top: Path, names: Collection[str], index: Path | None = None) -> list[str]:
    """The files that git tracks at or under these paths."""
    return git(top, "ls-files", "-z", "--", *names, index=index).split("\0")[:-1] if names else []


def copy_index(top: Path, index: Path, copy: Path, *, skipping: Collection[str]) -> None:
    """Copy an index, so that `git diff` passes over files on which it would fail once hidden."""
    new = copy.with_suffix(".new")
    written = Path(shutil.copy2(index, new)).stat().st_mtime_ns
    git(top, "update-index", "--skip-worktree", "--", *tracked(top, skipping, new), index=new)
    os.utime(new, ns=(written, written))  # git goes by this to tell which entries it can trust
    new.replace(copy)
