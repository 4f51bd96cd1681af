"""Looking at instances' changes, saved or not, without disturbing them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from ...core.errors import Error, MergeConflict
from ...core.text import Json, encodable
from ...core.work import Clash, Patch, Work
from ..merging import lineage, patch, review
from ..merging.receipts import receipts_of, shown_base, unmerged_base
from ..merging.threeway import merge_entry
from ..versions.objects import Entry
from ..versions.stores import Stores
from . import saving
from .managed import Managed
from .shared import SharedEdits

MOST_RIVALS = 50  # how many others on one file each instance is compared with


def current(stores: Stores, work: Work) -> Work:
    """The work, with a `head` that has what is unsaved in its workspace."""
    if work.isolation == "shared":
        return SharedEdits(stores, work).current()
    if work.managed and work.path:
        with suppress(Error, OSError):  # it is being freed: the saved head will do
            managed = Managed.load(stores, work.id)
            edits, head = saving.in_scope(managed, saving.contents(managed).edits), managed.head
            if edits != managed.edits_of(head) and Managed.load(stores, work.id).intact:
                head = managed.store.objects.derive(managed.base, edits)
            return Work(work.id, work.isolation, base=managed.base, head=head)
    return work


def _shown(stores: Stores, work: Work) -> Work:
    work = current(stores, work)
    if not (work.managed and work.base):
        return work
    start = shown_base(stores, work.id, work.base, work.head)
    return replace(work, base=start, head=work.head or work.base)


def diff(stores: Stores, works: Sequence[Work]) -> Patch:
    works = [_shown(stores, work) for work in works]
    found = [delta for work in works for delta in _deltas(stores, work)]
    shared_file = len({delta.paths[0] for delta in found}) < len(found)
    if shared_file and all(work.managed or not work.base for work in works):
        # Two patches of one file might not apply one after the other.
        with suppress(MergeConflict):
            base = lineage.footing(stores, works)
            head = lineage.join(stores, base, works)
            found = list(patch.deltas(stores.of(base), base, head))
    return Patch("".join(map(patch.text, found)), tuple(delta.change for delta in found))


def describe(stores: Stores, works: Sequence[Work]) -> list[Json]:
    return [
        review.describe(delta) | {"id": work.id}
        for work in works
        for delta in _deltas(stores, _shown(stores, work))
    ]


def _deltas(stores: Stores, work: Work) -> Iterator[patch.Delta]:
    return patch.deltas(stores.of(work.base), work.base, work.head or work.base)


class _Claim(NamedTuple):
    id: str
    builds_on: set[str]
    old: Entry | None
    new: Entry | None


def clashes(stores: Stores, works: Sequence[Work]) -> list[Clash]:
    claims = defaultdict(list)
    for work in (current(stores, work) for work in works if work.managed):
        if work.base and work.head:
            store = stores.of(work.base)
            with suppress(Error):  # work that is no longer stored clashes with nothing
                base = unmerged_base(stores, work.base, receipts_of(stores.home, work.id))
                builds_on = {step.id for step in lineage.steps_in(store.objects, work.base)}
                for path, pair in store.objects.changes(base, work.head).items():
                    claims[path, store].append(_Claim(work.id, builds_on, *pair))
    merged = cache(merge_entry)
    return [
        Clash(
            encodable(store.shown(path)),
            a.id,
            b.id,
            not merged(store.objects, path, (b.old, a.new, b.new))[1],
        )
        for (path, store), rivals in claims.items()
        for index, a in enumerate(rivals, 1)
        for b in rivals[index : index + MOST_RIVALS]
        if a.id not in b.builds_on and b.id not in a.builds_on
    ]
