"""Bringing instances' work into the project."""

import os
import time
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from ...core.errors import Error, MergeConflict, Overlap, Refused, unknown
from ...core.text import listed
from ...core.work import Merged, Work
from .. import disk
from ..versions.objects import Changes
from ..versions.store import Store
from ..versions.stores import Stores
from .destination import Destination
from .landing import project_lock
from .lineage import steps_in
from .receipts import Receipt, standing, unmerged_base
from .renames import renames
from .threeway import merge_entry, unresolved


class Wanted(NamedTuple):
    work: Work
    message: str
    earlier: Sequence[Merged] = ()
    paths: Sequence[str] | None = None


class _Part(NamedTuple):
    """What is to be merged of one instance's work."""

    receipt: Receipt
    base: str
    theirs: str


class _OutOfOrder(Exception):
    pass


def merge_all(
    stores: Stores, items: Sequence[Wanted], *, commit: bool, pending: Collection[str]
) -> list[Merged | Error]:
    """`pending` are the instances that these come after, and that may yet be merged."""
    results: list[Merged | Error] = []
    with project_lock(stores):
        for _, group in groupby(items, lambda item: stores.of(item.work.base)):
            series = list(group)
            try:
                results += _merge_series(stores, series, commit, set(pending))
            except Refused as error:
                results += [error] * len(series)
    return results


def _merge_series(
    stores: Stores, items: Sequence[Wanted], commit: bool, pending: set[str]
) -> list[Merged | Error]:
    store = stores.of(items[0].work.base)
    parts = [_part(stores, store, item) for item in items]
    wanted = [part for part in parts if isinstance(part, _Part)]
    if not wanted:
        return [part for part in parts if not isinstance(part, _Part)]
    destination = Destination(stores, store, commit=commit)
    destination.inspect([path for part in wanted for path in part.receipt.taken])
    results: dict[int, Merged | Error] = {}
    receipts = {}
    for index, (item, part) in enumerate(zip(items, parts, strict=True)):
        if not isinstance(part, _Part):
            results[index] = part
            continue
        try:
            _refuse_overtaking(stores, part.receipt, pending)
            message = f"{item.message}\n\n{part.receipt.trailer}"
            made = destination.take(part.base, part.theirs, message)
            receipts[index] = replace(part.receipt, commit=made)
            pending.discard(item.work.id)
        except (Overlap, MergeConflict) as error:
            results[index] = _explained(error, committing=bool(destination.git))
        except _OutOfOrder as error:
            results[index] = Refused(str(error))
    steps = destination.files()
    receipts = {i: replace(r, files=s) for (i, r), s in zip(receipts.items(), steps, strict=True)}
    destination.land(steps, list(receipts.values()))
    results |= {index: receipt.merged() for index, receipt in receipts.items()}
    return [results[index] for index in range(len(items))]


def _refuse_overtaking(stores: Stores, receipt: Receipt, pending: set[str]) -> None:
    """Merged first, a change to what another added would do nothing, and so be lost."""
    store = stores.of(receipt.base)
    objects = store.objects
    for step in (s for s in steps_in(objects, receipt.base) if s.id in pending):
        merged = {path for earlier in standing(stores, step.id) for path in earlier.taken}
        for path, (old, new) in objects.changes(step.base, step.head).items():
            if path in receipt.taken and path not in merged:
                ours = receipt.taken[path]
                without, apart = merge_entry(objects, path, (new, ours, old))
                if not apart or merge_entry(objects, path, (old, without, new)) != (ours, True):
                    raise _OutOfOrder(
                        f"{receipt.id} changes what {step.id} did in {store.shown(path)}, and that "
                        "is not merged. Merge or discard that instance first."
                    )


def _explained(error: Overlap | MergeConflict, *, committing: bool) -> Error:
    if isinstance(error, MergeConflict):
        advice = "Call resolve() to have the change redone on the current code."
        return MergeConflict(f"{error} that conflict, so nothing was merged. {advice}", error.files)
    if committing:
        advice = "Commit it first, or use merge(commit=False) to merge into your working files."
        return Overlap(f"{error}, so nothing was merged. {advice}", error.files)
    return Refused(
        f"The merge would overwrite {listed(error.files)}, which the instance never had as part "
        "of the project. Move that away, or leave it out with merge(paths=...)."
    )


def _part(stores: Stores, store: Store, item: Wanted) -> _Part | Merged | Error:
    work, objects = item.work, store.objects
    if work.isolation == "shared":
        return Refused(f"{work.id} edited the project directly, so there is nothing to merge.")
    if not work.base:
        return Refused(f"{work.id} is read-only, so there is nothing to merge.")
    try:
        earlier = standing(stores, work.id, item.earlier)
        base = unmerged_base(stores, work.base, earlier)
        changes = objects.changes(base, work.head or work.base)
    except Refused as error:
        return error
    if earlier and not changes and earlier[-1].complete:
        return earlier[-1].merged()  # a follow-up changed nothing, or a kill hid the merge
    chosen = changes if item.paths is None else _chosen(store, work, changes, item.paths)
    if files := [store.shown(path) for path in unresolved(objects, chosen)]:
        advice = "Call resolve() again."
        return MergeConflict(f"{work.id} left conflict markers in {listed(files)}. {advice}", files)
    taken = {path: new for path, (_, new) in chosen.items()}
    complete = len(chosen) == len(changes)
    had, key = {path: old for path, (old, _) in chosen.items()}, str(time.time_ns())
    receipt = Receipt(work.id, key, work.base, taken, store.prefix, {}, None, complete, had)
    return _Part(receipt, base, work.head or work.base if complete else objects.derive(base, taken))


def _chosen(store: Store, work: Work, changes: Changes, paths: Sequence[str]) -> Changes:
    """The changes at or below `paths`. A rename goes whole."""
    if not paths:
        raise ValueError("paths= is empty. Name the files to merge, or leave it out to merge all.")
    everything = store.objects.changes(work.base, work.head or work.base).keys() | changes.keys()
    chosen = set()
    for given in paths:
        path = os.path.relpath(store.top / store.prefix / given, store.top)
        found = {p for p in everything if path == "." or disk.within(p, [path])}
        if not found:
            raise ValueError(
                unknown("changed path", str(given), map(store.shown, sorted(everything)))
            )
        chosen |= found
    for pair in renames(store.objects, changes).items():
        if not chosen.isdisjoint(pair):
            chosen.update(pair)
    return {path: pair for path, pair in changes.items() if path in chosen}
