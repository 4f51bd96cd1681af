"""What each merge did, kept for undoing it and for telling what is left to merge."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ...core.errors import Refused
from ...core.text import encodable
from ...core.work import Merged
from .. import disk, notes
from ..versions.objects import Changes, Edits, Entry
from ..versions.plain_store import PlainStore
from ..versions.snapshot import capture
from ..versions.stores import Stores
from . import traces
from .renames import renames
from .threeway import merge_entry, three_way


class Receipt(Struct, frozen=True):
    id: str
    key: str
    base: str
    taken: dict[str, Entry | None]  # the instance's files that were merged
    prefix: str
    files: dict[str, tuple[Entry | None, Entry | None]]  # the user's exact bytes, before and after
    commit: str | None
    complete: bool
    had: dict[str, Entry | None] = {}  # what `taken` changed: the base, with earlier merges
    found: dict[str, Entry | None] = {}  # `had`, with the part that the project had already
    heir: str | None = None  # the instance that took the work over, and whose merge this stands for

    @property
    def trailer(self) -> str:
        """A line of its commit's message, by which it is known after a rebase or a squash."""
        return f"Agents-Merge: {self.id}-{self.key}"

    def path(self, home: Path) -> Path:
        return home / "merges" / self.id / f"{self.key}.json"

    def merged(self) -> Merged:
        files = tuple(encodable(path.removeprefix(self.prefix)) for path in sorted(self.files))
        return Merged(self.commit, files, self.complete, {"id": self.id, "key": self.key})


def draft(id: str, base: str, prefix: str, changes: Changes, *, complete: bool) -> Receipt:
    """The receipt for changes that have not landed yet."""
    had, taken = ({path: pair[side] for path, pair in changes.items()} for side in (0, 1))
    return Receipt(id, str(time.time_ns()), base, taken, prefix, {}, None, complete, had)


def receipts_of(home: Path, id: str) -> list[Receipt]:
    """Oldest first. A merge that was undone has none."""
    paths = sorted((home / "merges" / id).glob("*.json"))
    return [receipt for path in paths if (receipt := notes.load(path, Receipt))]


def receipt_for(home: Path, merged: Merged) -> Receipt | None:
    return next(
        (r for r in receipts_of(home, merged.receipt["id"]) if r.key == merged.receipt["key"]), None
    )


def exact_store(stores: Stores, prefix: str) -> PlainStore:
    """Our own store, which holds exact bytes, for paths that start above the project."""
    return PlainStore(stores.root, stores.home, prefix)


def standing(stores: Stores, id: str, trusted: Iterable[Merged] = ()) -> list[Receipt]:
    """The merges that the project still has, however much it was edited since. Oldest first."""
    keys = {merged.receipt["key"] for merged in trusted}
    kept: list[Receipt] = []
    for receipt in reversed(receipts_of(stores.home, id)):
        if (
            receipt.key in keys
            or _is_replaced(stores, receipt, kept[::-1])
            or _stands(stores, receipt)
        ):
            kept.append(_without_lapsed(stores, receipt, kept))
    return kept[::-1]


def _without_lapsed(stores: Stores, receipt: Receipt, later: Sequence[Receipt]) -> Receipt:
    """A change that the project already had counts as merged only while it has it."""
    if paths := receipt.found.keys() - {path for other in later for path in other.taken}:
        with suppress(Refused):  # its base is no longer stored
            store, taken = stores.of(receipt.base), dict(receipt.taken)
            for path, now in store.hash(store.top, paths, receipt.base).items():
                had, found = receipt.had[path], receipt.found[path]
                if traces.has(store.objects, path, now, had, found) is False:
                    rest, apart = merge_entry(store.objects, path, (found, taken[path], had))
                    taken[path] = rest if apart else had
            if taken != receipt.taken:
                return replace(receipt, taken=taken, complete=False)
    return receipt


def _is_replaced(stores: Stores, receipt: Receipt, later: Sequence[Receipt]) -> bool:
    """Whether follow-ups left nothing of it to look for."""
    if not later:
        return False
    with suppress(Refused):  # its base is no longer stored
        with_it = _replayed(stores, receipt.base, [receipt, *later])
        return with_it == _replayed(stores, receipt.base, later)
    return {path for other in later for path in other.files} >= receipt.files.keys()


def _stands(stores: Stores, receipt: Receipt) -> bool:
    if receipt.heir:
        return any(merge.complete for merge in standing(stores, receipt.heir))
    if receipt.commit:
        with suppress(Refused):  # git no longer has the commit, so only the files can tell
            if traces.in_history(stores.git, receipt.commit, receipt.trailer):
                return True
            found = _in_files(stores, receipt)  # `git reset --soft` leaves it there
            return True in found and False not in found
    return not receipt.files or left_a_trace(stores, receipt) or _is_overwritten(stores, receipt)


def _is_overwritten(stores: Stores, receipt: Receipt) -> bool:
    """Whether it was other instances' merges, and not the user, that took all of it out."""
    objects, left = exact_store(stores, receipt.prefix).objects, dict(receipt.files)
    for file in (file for file in stores.home.glob("merges/*/*.json") if file.stem > receipt.key):
        if (other := notes.load(file, Receipt)) and other.id != receipt.id:
            shared = left.keys() & other.files.keys()
            met = {p for p in shared if traces.has(objects, p, other.files[p][0], *left[p])}
            if met and _stands(stores, other):
                left = {path: pair for path, pair in left.items() if path not in met}
    return not left


def left_a_trace(stores: Stores, receipt: Receipt) -> bool:
    """Whether the user's files have anything of the merge, even edited or renamed."""
    return bool(_in_files(stores, receipt) - {False}) or was_renamed(stores, receipt)


def was_renamed(stores: Stores, receipt: Receipt) -> bool:
    """Whether a file that the merge added now has another name."""
    top = exact_store(stores, receipt.prefix).top
    added = (path for path, (before, _) in receipt.files.items() if not before)
    if gone := [path for path in added if not disk.status(top, path)]:
        with suppress(Refused):  # its base is no longer stored
            store = stores.of(receipt.base)
            merged = unmerged_base(stores, receipt.base, [receipt])
            moved = renames(store.objects, store.objects.changes(merged, capture(store).version))
            return not moved.keys().isdisjoint(gone)
    return False


def _in_files(stores: Stores, receipt: Receipt) -> set[bool | None]:
    store = exact_store(stores, receipt.prefix)
    now = {path: store.objects.add(disk.read(store.top, path)) for path in receipt.files}
    return traces.found(store.objects, receipt.files, now)


def unmerged_base(stores: Stores, base: str, receipts: Iterable[Receipt]) -> str:
    """The base of some work, with the part that is in the project already."""
    taken = _replayed(stores, base, receipts)
    return stores.of(base).objects.derive(base, taken) if taken else base


def _replayed(stores: Stores, base: str, receipts: Iterable[Receipt]) -> Edits:
    """Each merge adds only its own change, since one before it may have been undone."""
    objects = stores.of(base).objects
    now: dict[str, Entry | None] = {}
    for receipt in (receipt for receipt in receipts if receipt.base == base):
        now = objects.entries(base, receipt.taken) | now
        edits = receipt.taken
        if any(now[path] != entry for path, entry in receipt.had.items()):
            ours = objects.derive(base, now)
            before, after = (objects.derive(ours, side) for side in (receipt.had, receipt.taken))
            merged, conflicts = three_way(objects, before, ours, after)
            edits = {**merged, **{path: edits[path] for path in conflicts if path in edits}}
        now |= edits
    return now


def shown_base(stores: Stores, id: str, base: str, head: str | None) -> str:
    """Where a diff starts: after what is merged, unless that leaves nothing to show."""
    rest = unmerged_base(stores, base, standing(stores, id))
    return rest if rest == base or stores.of(base).objects.changes(rest, head or base) else base
