"""What each merge did, kept for undoing it and for telling what is left to merge."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ...core.errors import Refused
from ...core.text import encodable
from ...core.work import Merged
from .. import disk, notes
from ..versions.objects import Entry
from ..versions.plain_store import PlainStore
from ..versions.snapshot import capture
from ..versions.stores import Stores
from . import traces
from .renames import renames


class Receipt(Struct, frozen=True):
    id: str
    key: str
    base: str
    taken: dict[str, Entry | None]  # the instance's files that were merged
    prefix: str
    files: dict[str, tuple[Entry | None, Entry | None]]  # the user's exact bytes, before and after
    commit: str | None
    complete: bool

    @property
    def trailer(self) -> str:
        """A line of its commit's message, by which it is known after a rebase or a squash."""
        return f"Agents-Merge: {self.id}-{self.key}"

    def path(self, home: Path) -> Path:
        return home / "merges" / self.id / f"{self.key}.json"

    def merged(self) -> Merged:
        files = tuple(encodable(path.removeprefix(self.prefix)) for path in sorted(self.files))
        return Merged(self.commit, files, self.complete, {"id": self.id, "key": self.key})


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
    built_on: set[str] = set()  # a follow-up may well take back what came before it
    for receipt in reversed(receipts_of(stores.home, id)):
        if receipt.key in keys or built_on >= receipt.files.keys() or _stands(stores, receipt):
            kept.append(receipt)
            built_on.update(receipt.files)
    return kept[::-1]


def _stands(stores: Stores, receipt: Receipt) -> bool:
    if receipt.commit:
        with suppress(Refused):  # git no longer has the commit, so only the files can tell
            if traces.in_history(stores.git, receipt.commit, receipt.trailer):
                return True
            found = _in_files(stores, receipt)  # `git reset --soft` leaves it there
            return True in found and False not in found
    return left_a_trace(stores, receipt)


def left_a_trace(stores: Stores, receipt: Receipt) -> bool:
    """Whether the user's files have anything of the merge, even edited or renamed."""
    if _in_files(stores, receipt) - {False}:
        return True
    if added := [path for path, (before, _) in receipt.files.items() if not before]:
        with suppress(Refused):  # its base is no longer stored
            store = stores.of(receipt.base)
            merged = unmerged_base(stores, receipt.base, [receipt])
            moved = renames(store.objects, store.objects.changes(merged, capture(store).version))
            return not moved.keys().isdisjoint(added)
    return False


def _in_files(stores: Stores, receipt: Receipt) -> set[bool | None]:
    store = exact_store(stores, receipt.prefix)
    now = {path: store.objects.add(disk.read(store.top, path)) for path in receipt.files}
    return traces.found(store.objects, receipt.files, now)


def unmerged_base(stores: Stores, base: str, receipts: Iterable[Receipt]) -> str:
    """The base of some work, with the part that is in the project already."""
    taken = {path: e for r in receipts if r.base == base for path, e in r.taken.items()}
    return stores.of(base).objects.derive(base, taken) if taken else base


def shown_base(stores: Stores, id: str, base: str, head: str | None) -> str:
    """Where a diff starts: after what is merged, unless that leaves nothing to show."""
    rest = unmerged_base(stores, base, standing(stores, id))
    return rest if rest == base or stores.of(base).objects.changes(rest, head or base) else base
