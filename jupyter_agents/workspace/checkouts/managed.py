"""A worktree or managed copy on disk: its places, its note, and making and freeing it."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from ...core.text import encodable
from ...core.work import Work
from .. import disk, notes
from ..merging.patch import deltas
from ..merging.receipts import shown_base
from ..versions import refs
from ..versions.git_store import GitStore
from ..versions.objects import Edits
from ..versions.store import Site
from ..versions.stores import Stores
from . import private_git
from .inputs import Laid
from .note import Note, load_note, note_path
from .spares import Spares

T = TypeVar("T")
EVERYTHING = ("",)


@contextmanager
def held(stores: Stores, id: str) -> Iterator["Managed"]:
    """An instance's workspace, which nobody else changes meanwhile."""
    with stores.lock(id):
        yield Managed.load(stores, id)


async def holding(stores: Stores, id: str, action: Callable[["Managed"], T]) -> T:
    def act() -> T:
        with held(stores, id) as managed:
            return action(managed)

    return await asyncio.to_thread(act)


class Managed:
    def __init__(self, stores: Stores, note: Note) -> None:
        self._stores = stores
        self.note = note
        self.id = note.work.id
        self.home = stores.home
        self.store = stores.of(note.work.base)
        self.git = self.store if isinstance(self.store, GitStore) else None
        self.folder = self.home / "workspaces" / self.id
        self.files = self.folder / "files"
        self.scratch = self.home / "scratch" / self.id
        self.shelf = self.home / "artifacts" / self.id  # holds artifacts between workspaces

    @classmethod
    def load(cls, stores: Stores, id: str) -> "Managed":
        return cls(stores, load_note(stores.home, id))

    @property
    def work(self) -> Work:
        return self.note.work

    @property
    def base(self) -> str:
        return self.work.base or self.note.snapshot.version

    @property
    def head(self) -> str:
        return self.work.head or self.base

    @property
    def git_dir(self) -> Path | None:
        name = self.note.worktree
        return self.git.common / "worktrees" / name if self.git and name else None

    @property
    def site(self) -> Site:
        return Site(self.files, (self.git_dir or self.folder) / "index")

    @property
    def scope(self) -> list[str]:
        paths = (os.path.normpath(self.store.prefix + path) for path in self.work.scope or ["."])
        return ["" if path == "." else path for path in paths]

    @property
    def intact(self) -> bool:
        return bool(self.note.present) and self.files.is_dir()

    def update(self, **changes: Any) -> Work:
        self.note.work = replace(self.work, **changes)
        notes.save(note_path(self.home, self.id), self.note)
        return self.work

    def create(self) -> None:
        """Make the empty workspace."""
        self.free()
        self.files.mkdir(parents=True)
        if self.git and self.work.branch:
            with self._stores.lock("worktrees"):  # git fails on meeting one that is half made
                self.note.worktree = refs.add_worktree(self.git, self.files, self.work.branch).name
        self.update(path=str(self.files / self.store.prefix))

    def connect(self) -> None:
        """Point the workspace at the project, wherever that is now."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        if self.git and self.git_dir:
            link = disk.File(disk.PLAIN, os.fsencode(f"gitdir: {self.git_dir}\n"))
            disk.write(self.files, ".git", link)
            private_git.install(self.scratch, self.files, self.git_dir, self.git.common)

    def edits_of(self, version: str) -> Edits:
        return {p: new for p, (_, new) in self.store.objects.changes(self.base, version).items()}

    def tip(self) -> str | None:
        """Where its branch is, which the user may have moved or deleted."""
        branch = self.work.branch
        return self.git.resolve(refs.BRANCHES + branch) if self.git and branch else None

    def pin(self, version: str, *, on_branch: bool) -> None:
        """Keep git from collecting a version."""
        if self.git:
            ref = f"{refs.BRANCHES}{self.work.branch}" if on_branch else refs.KEPT + self.id
            refs.update(self.git, {ref: version})

    def record(self, head: str | None, **changes: Any) -> Work:
        start = shown_base(self._stores, self.id, self.base, head)
        trees = tuple(self.store.objects.commit(v).tree for v in (start, head or self.base))
        if trees != self.note.counted:
            changes["files"] = tuple(d.change for d in deltas(self.store, start, head or self.base))
            self.note.counted = trees
        return self.update(head=head, **changes)

    def shelve(self) -> None:
        """Move the artifacts to where they outlast the workspace."""
        for path in self.note.artifacts:
            if disk.is_file(disk.status(self.files, path)):
                disk.move(self.files, path, self.shelf)
        self.note.artifacts = []
        self.update(artifacts=self.artifacts())

    def free(self) -> None:
        """Give up the workspace. Whatever is unsaved in it is lost."""
        note, site, git_dir = self.note, self.site, self.git_dir
        whole = note.present == EVERYTHING
        note.present, note.laid, note.aside, note.source = (), Laid(), None, ""
        self.update(path=None)
        if self.files.is_dir():
            Spares(self.home, self.store).give(site, whole=whole)
        if git_dir:
            with self._stores.lock("worktrees"):
                disk.erase(git_dir)
            note.worktree = None
            self.update()
        disk.erase(self.folder)
        disk.erase(self.scratch)

    def artifacts(self) -> tuple[str, ...]:
        places = {path: entry.path for path, entry in disk.walk(self.shelf)}
        places |= {path: str(self.files / path) for path in self.note.artifacts}
        return tuple(encodable(place) for _, place in sorted(places.items()))
