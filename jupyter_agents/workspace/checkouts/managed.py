"""A worktree or managed copy on disk: making, filling, saving and freeing it."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from ...core.errors import Refused
from ...core.text import encodable
from ...core.work import Work
from .. import disk, notes
from ..litter import is_litter
from ..merging.patch import deltas
from ..merging.receipts import shown_base
from ..versions import refs
from ..versions.git_store import GitStore
from ..versions.objects import Edits
from ..versions.store import Site
from ..versions.stores import Stores
from . import private_git
from .inputs import Laid, Layer
from .links import Links
from .note import Note, load_note, note_path
from .scan import Scan, scan
from .scope import outside
from .spares import Spares

T = TypeVar("T")
EVERYTHING = ("",)


@contextmanager
def held(stores: Stores, id: str) -> Iterator["Managed"]:
    """An instance's workspace, which nobody else changes meanwhile."""
    with disk.lock(stores.home / "locks" / id):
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
            lock = self.home / "locks" / "worktrees"
            self.note.worktree = refs.add_worktree(
                self.git, self.files, self.work.branch, lock
            ).name
        self.update(path=str(self.files / self.store.prefix))

    def connect(self) -> None:
        """Point the workspace at the project, wherever that is now."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        if self.git and self.git_dir:
            link = disk.File(disk.PLAIN, os.fsencode(f"gitdir: {self.git_dir}\n"))
            disk.write(self.files, ".git", link)
            private_git.install(self.scratch, self.files, self.git_dir, self.git.common)

    def fill(self, *, whole: bool, protected: bool) -> None:
        """Bring the files to disk: all, or at least those in the scope."""
        note, store = self.note, self.store
        if not self.files.is_dir():
            raise Refused(f"The workspace of {self.id} was removed.")
        if note.present and note.source != str(store.top):
            self._unlink_inputs()
        elif note.present == EVERYTHING or (note.present and not whole):
            return
        if not note.present:
            present = self._first_part() if self.work.scope and not self.work.head else EVERYTHING
            if present == EVERYTHING:
                Spares(self.home, store).take(self.site)
            store.reset(self.site, self.head, present)
            disk.make_folder(self.files, store.prefix.rstrip("/"))
            note.present = present
        if whole and note.present != EVERYTHING:
            store.complete(self.site, self.base, note.present)
            note.present = EVERYTHING
        self._unshelve()
        layer = Layer(store.top, self.files, note.laid, note.snapshot.named, protected=protected)
        for input in note.snapshot.inputs:
            if disk.within(input, note.present) or any(
                disk.within(p, [input]) for p in note.present
            ):
                layer.lay(input)
        self._lay_the_rest()
        note.source = str(store.top)
        self.update()

    def scan(self) -> Scan:
        """What the workspace holds now, or held before a check that is running."""
        note = self.note
        if not self.intact:
            return Scan(self.edits_of(self.head), [])
        # An artifact stays one, even if the rule that ignored it was out of scope and is gone.
        scope = self.scope
        kept = (path for path in note.artifacts if not disk.within(path, scope))
        apart = {*note.snapshot.inputs, *note.snapshot.pointers, *kept}
        found = scan(self.store, self.site, self.base, note, apart)
        return found._replace(edits=self.edits_of(note.aside)) if note.aside else found

    def edits_of(self, version: str) -> Edits:
        return {p: new for p, (_, new) in self.store.objects.changes(self.base, version).items()}

    def in_scope(self, edits: Edits) -> Edits:
        """The edits that are its work. What a link to the user's files replaced stays as it was."""
        barred = outside(self.store.objects, self.base, edits, self.scope)
        links = self._links.local(self.base, edits)
        return {
            path: entry
            for path, entry in edits.items()
            if path not in barred and links.keys().isdisjoint((path, *disk.parents(path)))
        }

    def strays(self, edits: Edits) -> tuple[str, ...]:
        return self._shown(outside(self.store.objects, self.base, edits, self.scope))

    def why_unmerged(self, path: str) -> str | None:
        """Why a merge would not bring a file that is written at this path, and what to do."""
        if self.store.objects.find(self.base, path):
            return None
        if is_litter(path):
            return "it is named like a file that tools leave behind. Use another path."
        if disk.within(path, self.note.snapshot.inputs):
            return "it is an artifact, among the user's data. If it is source, use another path."
        if self.store.ignored(self.files, [path]):
            return (
                "the project ignores this path, so it is an artifact. If it is source, "
                "add an exception to .gitignore or use another path."
            )
        return None

    def tip(self) -> str | None:
        """Where its branch is, which the user may have moved or deleted."""
        branch = self.work.branch
        return self.git.resolve(refs.BRANCHES + branch) if self.git and branch else None

    def save(self) -> Work:
        if not self.intact:
            return self.work
        self.end_aside()
        self.note.saved = time.time_ns()
        found, objects = self.scan(), self.store.objects
        if self._links.fill_in(self._links.local(self.base, found.edits).items()):
            found = self.scan()
        edits, head = self.in_scope(found.edits), self.work.head
        if edits != self.edits_of(self.head):
            tip = self.tip()
            head = objects.derive(self.base, edits, f"Work of {self.id}", parent=tip or self.head)
            if self.git and tip:
                self.git.stage_in(
                    self.site, {p: e for p, (_, e) in objects.changes(tip, head).items()}
                )
            self.pin(head, on_branch=bool(tip))
        self.note.artifacts = found.artifacts
        return self.record(
            head,
            out_of_scope=self.strays(found.edits),
            links=self._shown(self._links.local(self.base, found.edits)),
            artifacts=self._artifacts(),
        )

    def pin(self, version: str, *, on_branch: bool) -> None:
        """Keep git from collecting a version."""
        if self.git:
            ref = f"{refs.BRANCHES}{self.work.branch}" if on_branch else refs.KEPT + self.id
            refs.update(self.git, {ref: version})

    def record(self, head: str | None, **changes: Any) -> Work:
        start = shown_base(self._stores, self.id, self.base, head)
        files = tuple(d.change for d in deltas(self.store, start, head or self.base))
        return self.update(head=head, files=files, **changes)

    def begin_aside(self) -> None:
        self.end_aside()
        self.note.aside = self.store.objects.derive(self.base, self.scan().edits)
        self.update()

    def end_aside(self) -> None:
        if version := self.note.aside:
            self.note.aside = None
            self.show(version)
            self.update()

    def show(self, version: str) -> None:
        """Make the files those of a version. Artifacts stay."""
        objects = self.store.objects
        changes = objects.changes(objects.derive(self.base, self.scan().edits), version)
        if changes:
            self.store.put(self.site, {path: new for path, (_, new) in changes.items()})
            self._lay_the_rest()

    def shelve(self) -> None:
        """Move the artifacts to where they outlast the workspace."""
        for path in self.note.artifacts:
            if disk.is_file(disk.status(self.files, path)):
                disk.move(self.files, path, self.shelf)
        self.note.artifacts = []
        self.update(artifacts=self._artifacts())

    def free(self) -> None:
        """Give up the workspace. Whatever is unsaved in it is lost."""
        note, site, git_dir = self.note, self.site, self.git_dir
        whole = note.present == EVERYTHING
        note.present, note.laid, note.aside, note.source = (), Laid(), None, ""
        self.update(path=None)
        if self.files.is_dir():
            Spares(self.home, self.store).give(site, whole=whole)
        if git_dir:
            with disk.lock(self.home / "locks" / "worktrees"):
                disk.erase(git_dir)
            note.worktree = None
            self.update()
        disk.erase(self.folder)
        disk.erase(self.scratch)

    @property
    def _links(self) -> Links:
        return Links(self.store, self.files, self.note)

    def _shown(self, paths: Iterable[str]) -> tuple[str, ...]:
        return tuple(encodable(self.store.shown(path)) for path in sorted(paths))

    def _lay_the_rest(self) -> None:
        """Empty folders, and links that only work from the user's folder."""
        note = self.note
        for path in note.snapshot.folders:
            if disk.within(path, note.present):
                with suppress(NotADirectoryError):
                    disk.make_folder(self.files, path)
        for path in note.snapshot.pointers:
            if disk.within(path, note.present) and not disk.status(self.files, path):
                link = disk.File(disk.LINK, os.fsencode(self.store.top / path))
                with suppress(NotADirectoryError):
                    disk.write(self.files, path, link)

    def _unshelve(self) -> None:
        # Only to where `scan` looks. The rest follow when the workspace is completed.
        shelved = (p for p, _ in disk.walk(self.shelf) if disk.within(p, self.note.present))
        paths = [path for path in shelved if not os.path.lexists(self.files / path)]
        self.note.artifacts += paths
        self.update()  # first, so that no kill can leave them where nobody looks
        for path in paths:
            with suppress(NotADirectoryError):
                disk.move(self.shelf, path, self.files)

    def _artifacts(self) -> tuple[str, ...]:
        places = {path: entry.path for path, entry in disk.walk(self.shelf)}
        places |= {path: str(self.files / path) for path in self.note.artifacts}
        return tuple(encodable(place) for _, place in sorted(places.items()))

    def _first_part(self) -> tuple[str, ...]:
        """The scope, and the files that say how git treats it."""
        folders = {"", *(f"{parent}/" for path in self.scope for parent in disk.parents(path))}
        rules = (folder + name for folder in folders for name in (".gitignore", ".gitattributes"))
        return EVERYTHING if "" in self.scope else (*self.scope, *sorted(rules))

    def _unlink_inputs(self) -> None:
        for path, entry in disk.walk(self.files):
            if entry.is_symlink() and os.readlink(entry) == f"{self.note.source}/{path}":
                os.unlink(entry)
