"""What each merge did, kept for undoing it and for telling what is left to merge."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from ...core.text import encodable
from ...core.work import Merged
from .. import disk, notes
from ..versions import refs
from ..versions.objects import Entry
from ..versions.plain_store import PlainStore
from ..versions.stores import Stores
from .threeway import merge_entry


class Receipt(Struct, frozen=True):
    id: str
    key: str
    base: str
    taken: dict[str, Entry | None]  # the instance's files that were merged
    prefix: str
    files: dict[str, tuple[Entry | None, Entry | None]]  # the user's exact bytes, before and after
    commit: str | None
    complete: bool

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


def stands(stores: Stores, receipt: Receipt) -> bool:
    """Whether the project still has the merge, however much it was edited since."""
    store = exact_store(stores, receipt.prefix)
    held, lacking = 0, 0
    for path, (before, after) in receipt.files.items():
        now = store.objects.add(disk.read(store.top, path))
        again, clean = merge_entry(store.objects, path, (before, now, after))
        held += clean and again == now
        lacking += clean and again != now
    if len(receipt.files) in (held, lacking):
        return held == len(receipt.files)
    return not receipt.commit or refs.is_ancestor(stores.git, receipt.commit, "HEAD")


def standing(stores: Stores, id: str, trusted: Iterable[Merged] = ()) -> list[Receipt]:
    keys = {merged.receipt["key"] for merged in trusted}
    return [r for r in receipts_of(stores.home, id) if r.key in keys or stands(stores, r)]


def unmerged_base(stores: Stores, base: str, receipts: Iterable[Receipt]) -> str:
    """The base of some work, with the part that is in the project already."""
    taken = {path: e for r in receipts if r.base == base for path, e in r.taken.items()}
    return stores.of(base).objects.derive(base, taken) if taken else base
