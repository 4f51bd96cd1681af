"""Bringing instances' work into the project."""

import os
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from ...core.errors import Error, MergeConflict, Overlap, Refused, unknown
from ...core.text import listed
from ...core.work import Merged, Work
from .. import disk
from ..versions.objects import Changes, Entry, Objects
from ..versions.store import Store
from ..versions.stores import Stores
from .destination import Destination
from .landing import project_lock
from .order import overtaking
from .receipts import Receipt, draft, standing, unmerged_base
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


def merge_all(
    stores: Stores, items: Sequence[Wanted], *, commit: bool, pending: Sequence[Work]
) -> list[Merged | Error]:
    """`pending` are the instances that these come after, and that may yet be merged."""
    results: list[Merged | Error] = []
    with project_lock(stores):
        for _, group in groupby(items, lambda item: stores.of(item.work.base)):
            series = list(group)
            try:
                results += _merge_series(
                    stores, series, commit, {work.id: work for work in pending}
                )
            except Refused as error:
                results += [error] * len(series)
    return results


def _merge_series(
    stores: Stores, items: Sequence[Wanted], commit: bool, pending: dict[str, Work]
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
        if refusal := overtaking(stores, part.receipt, pending.values()):
            results[index] = refusal
            continue
        try:
            message = f"{item.message}\n\n{part.receipt.trailer}"
            before = destination.version
            made = destination.take(part.base, part.theirs, message)
            found = _found(store.objects, part.receipt, before, destination.version)
            receipts[index] = replace(part.receipt, commit=made, found=found)
            pending.pop(item.work.id, None)
        except (Overlap, MergeConflict) as error:
            results[index] = _explained(error, committing=bool(destination.git))
    steps = destination.files()
    receipts = {i: replace(r, files=s) for (i, r), s in zip(receipts.items(), steps, strict=True)}
    destination.land(steps, list(receipts.values()))
    results |= {index: receipt.merged() for index, receipt in receipts.items()}
    return [results[index] for index in range(len(items))]


def _found(objects: Objects, receipt: Receipt, before: str, after: str) -> dict[str, Entry | None]:
    """The files of which the merge brought less than the instance changed, less what it brought."""
    old, new = (objects.entries(version, receipt.taken) for version in (before, after))
    found = {}
    for path, taken in receipt.taken.items():
        if old[path] != receipt.had[path] and bool(old[path]) == bool(taken):
            rest, apart = merge_entry(objects, path, (new[path], taken, old[path]))
            if apart and rest != receipt.had[path]:
                found[path] = rest
    return found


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
    complete = len(chosen) == len(changes)
    receipt = draft(work.id, work.base, store.prefix, chosen, complete=complete)
    theirs = (work.head or work.base) if complete else objects.derive(base, receipt.taken)
    return _Part(receipt, base, theirs)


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
