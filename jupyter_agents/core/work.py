"""Where an instance works, what it changed, and what a merge did."""

from typing import Literal

from msgspec import Struct

from .text import Json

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
    files: tuple[FileChange, ...] = ()  # from base to head
    out_of_scope: tuple[str, ...] = ()  # changed by a command, and never merged
    artifacts: tuple[str, ...] = ()  # new ignored files, as absolute paths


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
