"""Where an instance works, what it changed, and what a merge did."""

from typing import Literal

from msgspec import Struct

from .text import Json, listed

Isolation = Literal["worktree", "copy", "shared", "in_place"]


class FileChange(Struct, frozen=True):
    path: str
    added: int = 0
    removed: int = 0
    change: Literal["added", "modified", "deleted", "renamed"] = "modified"
    old_path: str | None = None
    binary: bool = False


class Work(Struct, frozen=True):
    """All that is needed to find an instance's workspace and changes again, in any process."""

    id: str
    isolation: Isolation
    path: str | None = None  # the project's folder inside the workspace, while there is one
    why: str | None = None  # the reason for a fallback to a managed copy
    branch: str | None = None
    scope: tuple[str, ...] = ()
    base: str | None = None  # the version that it started from
    head: str | None = None  # the version that it last saved
    files: tuple[FileChange, ...] = ()  # those left to merge; once none is, all that it changed
    out_of_scope: tuple[str, ...] = ()  # changed by a command, and never merged
    links: tuple[str, ...] = ()  # that it made to the user's own files, and never merged
    artifacts: tuple[str, ...] = ()  # new ignored files, as absolute paths

    @property
    def managed(self) -> bool:
        """Whether it has a workspace of its own."""
        return self.isolation in ("worktree", "copy")

    @property
    def left_out(self) -> str:
        """In words, the changes that no merge brings."""
        kinds = {"Changed outside its scope": self.out_of_scope, "Links to your files": self.links}
        return "\n".join(f"{k}, and never merged: {listed(v)}" for k, v in kinds.items() if v)


class Merged(Struct, frozen=True):
    """A merge, with what it takes to undo it."""

    commit: str | None
    files: tuple[str, ...]
    complete: bool  # False while some of the work is still unmerged
    receipt: Json


class Patch(Struct, frozen=True):
    text: str  # what `git apply` takes
    files: tuple[FileChange, ...]


class Clash(Struct, frozen=True):
    """Two instances with unmerged work on one file."""

    path: str
    id: str
    other: str
    conflict: bool
