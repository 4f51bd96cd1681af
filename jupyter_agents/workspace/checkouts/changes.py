"""Telling whether what an instance worked from is still what the project holds."""

import hashlib
import os
from collections.abc import Collection, Sequence

from ...core.work import Work
from ..merging.lineage import origin
from ..versions.snapshot import capture, take
from ..versions.stores import Stores
from .inputs import stamps
from .managed import Managed


def changed_since(stores: Stores, work: Work) -> list[str]:
    managed = Managed.load(stores, work.id)
    store, then = managed.store, managed.note.snapshot
    now = capture(store)
    files = store.objects.changes(origin(store.objects, managed.base), now.version)
    inputs = {*then.inputs, *now.inputs}
    gone = {input for input in inputs if not os.path.lexists(store.top / input)}
    written = {i for i in inputs if any(time > then.time for _, _, time in stamps(store.top, i))}
    return sorted(map(store.shown, {*files, *gone, *written}))


def fingerprint(stores: Stores, link: Sequence[str], ignore: Collection[str]) -> str:
    now = take(stores, link)
    store = stores.of(now.version)
    ignored = {store.prefix + path for path in ignore}
    tree = store.objects.commit(store.objects.derive(now.version, dict.fromkeys(ignored))).tree
    inputs = [sorted(stamps(store.top, input)) for input in now.inputs if input not in ignored]
    return hashlib.sha256(ascii((tree, inputs)).encode()).hexdigest()
