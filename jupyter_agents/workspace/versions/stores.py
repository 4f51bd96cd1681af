"""Choosing between a project's two stores."""

from functools import cached_property
from pathlib import Path

from filelock import FileLock

from ...core.errors import Refused
from .git import GitError, has_git
from .git_store import GitStore
from .plain_store import PlainStore
from .store import Store


def repository_around(start: Path) -> Path | None:
    folders = (start, *start.parents)
    return next((f for f in folders if (f / ".git").is_file() or (f / ".git/HEAD").exists()), None)


class Stores:
    def __init__(self, root: Path, home: Path) -> None:
        self.root = root
        self.home = home
        self.plain = PlainStore(root, home)

    @property
    def git(self) -> GitStore:
        if reason := self._missing():
            raise Refused(f"This needs git, and {reason}.")
        return self._git

    def why_not_git(self) -> str | None:
        """What keeps new work from starting in the repository, if anything."""
        if reason := self._missing():
            return reason
        try:
            git = self.git
            if not (head := git.resolve("HEAD")):
                return "the repository has no commit yet"
            if git.prefix and not git.objects.find(head, git.prefix.rstrip("/")):
                return "the repository around the project has none of its files"
        except GitError as error:
            return str(error)
        return None

    def of(self, version: str | None) -> Store:
        """The store that holds a version."""
        in_plain = version is None or self.plain.holds(version) or self._missing()
        return self.plain if in_plain else self.git

    def lock(self, name: str) -> FileLock:
        """A lock against other threads and processes, freed when its holder dies."""
        return FileLock(self.home / "locks" / name, poll_interval=0.005)

    @cached_property
    def _git(self) -> GitStore:
        return GitStore(self.root, self.home)

    def _missing(self) -> str | None:
        if repository_around(self.root) is None:
            return "the project is not a git repository"
        return None if has_git() else "git is not installed"
