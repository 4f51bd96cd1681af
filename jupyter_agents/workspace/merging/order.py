"""Keeping an instance's merge from going ahead of the work that it changes."""

from collections.abc import Iterable
from contextlib import suppress

from ...core.errors import Refused
from ...core.work import Work
from ..versions.stores import Stores
from . import traces
from .lineage import steps_in
from .receipts import Receipt, standing, unmerged_base
from .threeway import merge_entry


def overtaking(stores: Stores, receipt: Receipt, earlier: Iterable[Work]) -> Refused | None:
    """Merged first, a change to what another added would do nothing, and so be lost."""
    store = stores.of(receipt.base)
    held = {step.id: step.head for step in steps_in(store.objects, receipt.base)}
    for work in earlier:
        with suppress(Refused):  # it is no longer stored, and so will not be merged
            for head in {work.head, held.get(work.id, work.head)}:
                if path := _overtaken(stores, receipt, work, head):
                    return Refused(
                        f"{receipt.id} changes what {work.id} did in {store.shown(path)}, and that "
                        "is not merged. Merge or discard that instance first."
                    )
    return None


def _overtaken(stores: Stores, receipt: Receipt, work: Work, head: str | None) -> str | None:
    objects = stores.of(receipt.base).objects
    if not (work.base and head) or receipt.taken.keys().isdisjoint(
        objects.changes(work.base, head)
    ):
        return None
    rest = unmerged_base(stores, work.base, standing(stores, work.id))
    for path, (old, new) in objects.changes(rest, head).items():
        if path in receipt.taken and traces.has(objects, path, receipt.had[path], old, new):
            ours = receipt.taken[path]
            without, apart = merge_entry(objects, path, (new, ours, old))
            if not apart or merge_entry(objects, path, (old, without, new)) != (ours, True):
                return path
    return None
