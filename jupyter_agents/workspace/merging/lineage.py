"""Building one instance's start from the work of others.

The commit that joins them lists what it holds, so that work reached by two routes is taken once.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.errors import MergeConflict, Refused
from ...core.text import listed
from ...core.work import Work
from ..versions.objects import Objects
from ..versions.stores import Stores
from .threeway import three_way, unresolved

_JOINED = "Work that this builds on"


class Step(NamedTuple):
    id: str
    base: str
    head: str


def steps_in(objects: Objects, version: str) -> list[Step]:
    message = objects.commit(version).message
    found = re.findall(r"^Holds: (\S+) (\w+)\.\.(\w+)$", message, re.M)
    return [Step(*step) for step in found] if message.startswith(_JOINED) else []


def origin(objects: Objects, version: str) -> str:
    """The snapshot that a base was built on."""
    while steps_in(objects, version) and (parent := objects.commit(version).parent):
        version = parent
    return version


def join(stores: Stores, base: str, works: Sequence[Work]) -> str:
    """`base` with the changes of `works` and of all that they built on."""
    return _join(stores, base, steps(stores, base, works))


def _join(stores: Stores, base: str, wanted: Iterable[Step]) -> str:
    store = stores.of(base)
    objects = store.objects
    held, version = steps_in(objects, base), base
    for step in wanted:
        # What was built on may have had a follow-up since, which must not be taken back.
        if any(s.id == step.id and _descends(objects, s, step.head) for s in held):
            continue
        start = next((s.head for s in reversed(held) if s[:2] == step[:2]), step.base)
        edits, conflicts = three_way(objects, start, version, step.head)
        conflicts = conflicts or unresolved(objects, objects.changes(start, step.head))
        if files := [store.shown(path) for path in conflicts]:
            raise MergeConflict(
                f"The work of {step.id} conflicts with what comes before it in {listed(files)}. "
                "Merge the other work and resolve() it, or run the instances one after the other.",
                files,
            )
        version = objects.derive(version, edits)
        held.append(step)
    if version == base:
        return base
    message = f"{_JOINED}\n\n" + "".join("Holds: {} {}..{}\n".format(*step) for step in held)
    return objects.derive(version, {}, message, parent=base)


def _descends(objects: Objects, step: Step, earlier: str) -> bool:
    version: str | None = step.head
    while version and version not in (earlier, step.base):
        version = objects.commit(version).parent
    return version == earlier


def steps(stores: Stores, base: str, works: Sequence[Work]) -> Iterable[Step]:
    """Each after what it built on. An instance among `works` counts as it is last given there."""
    store = stores.of(base)
    given = {
        work.id: Step(work.id, work.base, work.head) if work.base and work.head else None
        for work in works
    }
    for work in works:
        if not work.base or work.isolation == "shared":  # its edits are in the project already
            continue
        if stores.of(work.base) is not store:
            raise Refused(
                f"{work.id} started before the project's use of git changed, so nothing can build "
                "on it. Merge it first."
            )
        own = (given.get(step.id, step) for step in steps_in(store.objects, work.base))
        yield from (step for step in (*own, given[work.id]) if step and step.head != step.base)


def first_snapshot(stores: Stores, works: Sequence[Work]) -> str:
    first = next(work.base for work in works if work.base and work.isolation != "shared")
    return origin(stores.of(first).objects, first)


def footing(stores: Stores, works: Sequence[Work]) -> str:
    """The first snapshot, with what the works built on but are not themselves."""
    base, ids = first_snapshot(stores, works), {work.id for work in works}
    others = (step for step in steps(stores, base, works) if step.id not in ids)
    return _join(stores, base, others)
