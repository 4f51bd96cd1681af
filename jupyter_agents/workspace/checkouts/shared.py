"""Editing the project itself, in a way that can be undone."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ...core.errors import MergeConflict, Overlap, Refused
from ...core.work import Work
from .. import disk, notes
from ..checkout import Checkout
from ..merging.landing import project_lock
from ..merging.patch import deltas
from ..merging.threeway import merge_entry
from ..merging.undo import change_files, revert_files
from ..versions import refs
from ..versions.git_store import GitStore
from ..versions.objects import Entry
from ..versions.snapshot import capture
from ..versions.stores import Stores
from .note import KEPT_DAYS


class Edited(Struct):
    """Each file without the instance's edits, and as the instance last left it."""

    files: dict[str, tuple[Entry | None, Entry | None]] = {}
    writing: set[str] = set()


def edited_path(home: Path, id: str) -> Path:
    return home / "shared" / f"{id}.json"


class SharedEdits:
    def __init__(self, stores: Stores, work: Work) -> None:
        self._stores, self._store = stores, stores.plain
        self._work = work
        self._path = edited_path(stores.home, work.id)
        self._undone = edited_path(stores.home, f"{work.id}.undone")

    def before_write(self, path: str) -> None:
        with self._held() as edited:
            self._settle(edited, path)
            now = self._read(path)
            before, after = edited.files.get(path, (now, now))
            # What the user did since the last write is theirs, and an undo must leave it.
            before, apart = merge_entry(self._store.objects, path, (after, before, now))
            edited.files[path] = (before if apart else now, now)
            edited.writing.add(path)

    def after_write(self, path: str) -> None:
        with self._held() as edited:
            self._settle(edited, path)

    def save(self) -> Work:
        with self._held() as edited:
            for path in list(edited.writing):
                self._settle(edited, path)
        return self.current()

    def current(self) -> Work:
        files = (notes.load(self._path, Edited) or Edited()).files
        if not files:
            return replace(self._work, base=None, head=None, files=())
        sides = ({path: pair[side] for path, pair in files.items()} for side in (0, 1))
        base, head = (self._store.objects.derive(None, edits) for edits in sides)
        changes = tuple(delta.change for delta in deltas(self._store, base, head))
        return replace(self._work, base=base, head=head, files=changes)

    def take_back(self) -> Work:
        self.save()
        with project_lock(self._stores):
            edited = notes.load(self._path, Edited) or Edited()
            if place := self._elsewhere(edited):
                raise Refused(f"Nothing was undone: its edits are now {place}, and try again.")
            revert_files(self._stores, "", edited.files)
            notes.save(self._undone, edited)
            self._path.unlink(missing_ok=True)
        return self.current()

    def put_back(self) -> Work:
        with project_lock(self._stores):
            if not (edited := notes.load(self._undone, Edited)):
                raise Refused(
                    f"The edits of {self._work.id} are no longer stored: they are kept for "
                    f"{KEPT_DAYS} days. Start a new instance."
                )
            try:
                change_files(self._stores, "", edited.files)
            except (MergeConflict, Overlap) as error:
                raise Refused(f"{error}, so nothing was restored. Take that back first.") from None
            notes.save(self._path, edited)
            self._undone.unlink()
        return self.current()

    def stand(self) -> bool:
        """Whether the project still has the edits, however much it was edited since."""
        files = (notes.load(self._path, Edited) or Edited()).files
        return any(self._read(path) != before for path, (before, _) in files.items())

    def _elsewhere(self, edited: Edited) -> str | None:
        """Where the user has taken the edits, if out of an undo's reach."""
        stores = self._stores
        made = {path: new for path, (old, new) in edited.files.items() if new and new != old}
        gone = {p: new for p, new in made.items() if self._read(p) == edited.files[p][0]}
        if not gone:
            return None
        store = stores.plain if stores.why_not_git() else stores.git
        added = {new.oid for path, new in gone.items() if not edited.files[path][0]}
        files = store.objects.listing(capture(store).version) if added else {}
        for path, entry in files.items():
            if entry.oid in added and store.objects.read(entry.oid).strip():
                return f"in {store.shown(path)}. Move that back or delete it"
        if gone == made and isinstance(store, GitStore):
            wanted = {store.prefix + path: entry for path, entry in made.items()}
            for name, branch in refs.branches(store).items():
                other = not branch.current and not name.startswith(refs.OURS)
                if other and store.objects.entries(branch.tip, wanted) == wanted:
                    return f"on the branch {name}. Switch to it"
        return None

    def _read(self, path: str) -> Entry | None:
        return self._store.objects.add(disk.read(self._store.top, path))

    def _settle(self, edited: Edited, path: str) -> None:
        if path in edited.writing:
            edited.writing.remove(path)
            edited.files[path] = (edited.files[path][0], self._read(path))

    @contextmanager
    def _held(self) -> Iterator[Edited]:
        with self._stores.lock(self._work.id):
            yield (edited := notes.load(self._path, Edited) or Edited())
            if edited.files:
                notes.save(self._path, edited)


class SharedCheckout(Checkout):
    def __init__(
        self, stores: Stores, scratch: Path, work: Work, find_readable: Callable[[], Sequence[Path]]
    ) -> None:
        super().__init__(stores.root, scratch, work, find_readable=find_readable)
        self.writable = True
        self._edits = SharedEdits(stores, work)

    async def before_write(self, path: str) -> None:
        await asyncio.to_thread(self._edits.before_write, path)

    async def after_write(self, path: str) -> None:
        await asyncio.to_thread(self._edits.after_write, path)

    async def save(self) -> Work:
        self.work = await asyncio.to_thread(self._edits.save)
        return self.work
