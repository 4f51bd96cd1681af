"""Removing what is old, and telling what the rest takes up."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import Error
from ...core.work import Work
from .. import disk, notes
from ..merging.landing import project_lock
from ..merging.receipts import Receipt
from ..versions import refs
from ..versions.stores import Stores
from . import lifecycle
from .managed import Managed, held
from .note import KEPT_DAYS, Note, note_path
from .shared import Edited

DAY = 24 * 3600
STALE_DAYS = 14


class Row(NamedTuple):
    what: str
    id: str | None
    bytes: int
    freed: bool


class Cleaned(NamedTuple):
    works: list[Work]  # those that changed
    rows: list[Row]
    rubbish: list[Path]  # nobody's any more, and left for the caller to delete


class Cleaner:
    """One round of cleaning. Only one that the user asked for `now` measures, and frees spares."""

    def __init__(self, stores: Stores, keep: Callable[[], Collection[str]], *, now: bool) -> None:
        self._stores, self._home, self._keep, self._now = stores, stores.home, keep, now
        self._cleaned = Cleaned([], [], [])

    def run(self) -> Cleaned:
        stores, home = self._stores, self._home
        noted = {path.stem: path for path in home.glob("works/*.json")}
        branches = refs.branches(stores.git) if noted and not stores.why_not_git() else {}
        in_use = {path.name for path in home.glob("workspaces/*")}
        ours = "\n".join(name + "\n" for name in branches if name.startswith(refs.OURS))
        for id, path in noted.items():
            if id in in_use or f"{id}\n" in ours or _age(path) > KEPT_DAYS:
                # Whatever cannot be read is left as it is.
                with suppress(Error, OSError), held(stores, id) as managed:
                    self._clean(managed, branches.get(managed.work.branch or ""))
        leftovers = list(self._leftovers())
        keep = self._keep()
        for what, owner, path in leftovers:
            if owner not in keep:
                self._report(what, owner, path, freed=True)
                (disk.erase if owner else self._cleaned.rubbish.append)(path)
        if not keep and (self._now or self._cleaned.rows):
            self._collect()
        for what, name in (("workspace", "workspaces"), ("artifacts", "artifacts")):
            for path in home.glob(f"{name}/*") if self._now else ():
                self._report(what, path.name, path, freed=False)
        return self._cleaned

    def _clean(self, managed: Managed, branch: refs.Branch | None) -> None:
        id, before = managed.id, managed.work
        age = _age(note_path(self._home, id))
        if managed.note.released and not managed.folder.exists():
            if age > KEPT_DAYS and id not in self._keep():
                self._expire(managed)
            return
        due = managed.note.released or self._is_due(managed, branch, age)
        if due and id not in self._keep() and lifecycle.is_clean(managed):
            self._report("workspace", id, managed.folder, freed=True)
            if lifecycle.release(managed) != before:
                self._cleaned.works.append(managed.work)

    def _is_due(self, managed: Managed, branch: refs.Branch | None, age: float) -> bool:
        if not (branch and managed.git):
            return age > STALE_DAYS
        if not refs.is_ours(managed.work.branch or "", managed.id):
            return False
        taken = any(ref.startswith(refs.BRANCHES) for ref in refs.holders(managed.git, branch.tip))
        return taken or time.time() - branch.time > STALE_DAYS * DAY

    def _expire(self, managed: Managed) -> None:
        if managed.git:
            refs.update(managed.git, {refs.KEPT + managed.id: None})
        self._report("removed work", managed.id, self._home / "merges" / managed.id, freed=True)
        disk.erase(self._home / "merges" / managed.id)
        note_path(self._home, managed.id).unlink()

    def _leftovers(self) -> Iterator[tuple[str, str | None, Path]]:
        home = self._home
        for path in home.glob("spare/*/*"):
            if self._now or _age(path) > STALE_DAYS:
                with suppress(FileNotFoundError):  # claim it, as an instance would
                    yield "spare workspace", None, path.rename(home / "tmp" / path.name)
        for path in home.glob("scratch/*"):
            if not (home / "workspaces" / path.name).exists():
                yield "temporary files", path.name, path
        yield from (("temporary files", None, p) for p in home.glob("tmp/*") if _age(p, True) > 1)
        yield from (
            ("removed work", p.stem, p) for p in home.glob("shared/*") if _age(p) > KEPT_DAYS
        )

    def _collect(self) -> None:
        """Drop from our own store what no work and no undo needs."""
        home, plain = self._home, self._stores.plain
        before = disk.size(plain.objects.folder)
        with project_lock(self._stores):
            works = [n.work for p in home.glob("works/*.json") if (n := notes.load(p, Note))]
            versions = [v for w in works for v in (w.base, w.head) if v and plain.holds(v)]
            receipts = [r for p in home.glob("merges/*/*.json") if (r := notes.load(p, Receipt))]
            shared = [e for p in home.glob("shared/*.json") if (e := notes.load(p, Edited))]
            pairs = [pair for receipt in receipts for pair in receipt.files.values()]
            pairs += [pair for edited in shared for pair in edited.files.values()]
            entries = [
                *(e for pair in pairs for e in pair),
                *(e for r in receipts for part in (r.taken, r.had, r.found) for e in part.values()),
            ]
            plain.collect(versions, filter(None, entries), before=time.time() - 3600)
        left = disk.size(plain.objects.folder)
        sizes = ((before - left, True), (left, False))
        self._cleaned.rows.extend(Row("versions", None, *size) for size in sizes if size[0] > 0)

    def _report(self, what: str, id: str | None, path: Path, *, freed: bool) -> None:
        self._cleaned.rows.append(Row(what, id, disk.size(path) if self._now else 0, freed))


def _age(path: Path, moved: bool = False) -> float:
    """Days since it was written, or `moved`."""
    with suppress(FileNotFoundError):
        found = path.stat()
        return (time.time() - (found.st_ctime if moved else found.st_mtime)) / DAY
    return 0
