"""In the kernel: what an instance's workspace starts from, and getting that to a worker."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ...core.brief import Brief
from ...core.errors import Refused
from ...store.home import user_home
from .. import disk
from ..checkout import Checkout
from ..checkouts.managed import Managed
from ..litter import is_environment
from ..versions.snapshot import Snapshot
from ..versions.store import Site
from ..versions.stores import Stores
from .depot import is_filled
from .leases import Lease
from .messages import Input, Needs, Order
from .parcels import Parcel, pack


async def send(parcels: Iterator[Parcel], to: Callable[[Parcel], Awaitable[Any]]) -> None:
    while parcel := await asyncio.to_thread(next, parcels, None):
        await to(parcel)


class Source:
    """A checkout of the project itself has no base, so it is given a `snapshot`. This blocks."""

    def __init__(self, stores: Stores, checkout: Checkout, snapshot: Snapshot | None) -> None:
        self._home, self._checkout = stores.home, checkout
        if checkout.work.managed:
            managed = Managed.load(stores, checkout.work.id)
            self.managed: Managed | None = managed
            self._snapshot, self._base = managed.note.snapshot, managed.base
        else:
            assert snapshot
            self.managed, self._snapshot, self._base = None, snapshot, snapshot.version
        self._store = stores.of(self._base)

    def order(self, brief: Brief, sandbox: Literal["auto"] | bool, without: Sequence[str]) -> Order:
        store, checkout = self._store, self._checkout
        for datum in brief.data:
            if not os.path.exists(datum.file):
                raise Refused(f"The data {datum.name!r} is no longer stored. Spawn it again.")
        return Order(
            tree=store.objects.commit(self._base).tree,
            top=str(store.top),
            prefix=store.prefix,
            files=str(self.managed.files if self.managed else store.top),
            home=str(user_home()),
            in_git=store.kind == "git",
            copy=self._snapshot.copy or checkout.work.isolation == "copy",
            writable=checkout.writable,
            sandbox=sandbox,
            inputs=tuple(self._inputs(without)),
            named=self._snapshot.named,
            data=brief.data,
        )

    async def stock(self, lease: Lease, order: Order, versions: dict[str, str]) -> None:
        """Send what the worker lacks. `versions` has one of ours for each tree sent so far."""
        needs: Needs = await lease.call("order", order)
        versions[order.tree] = self._base
        if order.tree not in needs.trees:
            since = next((t for t in reversed(needs.trees) if self._holds(versions[t])), None)
            folder = self._home / "tmp" / lease.key
            try:
                parcels = self._tree(folder, versions[since] if since else None)
                await send(parcels, partial(lease.call, "add_tree", since))
            finally:
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        if needs.data:
            folder = Path(order.data[0].file).parent
            await send(pack(folder, needs.data), partial(lease.call, "add_data"))

    def _holds(self, version: str) -> bool:
        """One from the other store, or one that was cleaned away, cannot be compared with."""
        try:
            return bool(self._store.objects.read(version))
        except Refused:
            return False

    def _tree(self, folder: Path, since: str | None) -> Iterator[Parcel]:
        """The files as a checkout has them: with their line ends, and from Git LFS."""
        site = Site(folder / "files", folder / "index")
        site.files.mkdir(parents=True)
        self._store.reset(site, self._base)
        yield from pack(site.files, self._store.objects.changes(since, self._base))

    def _inputs(self, without: Sequence[str]) -> Iterator[Input]:
        store = self._store
        for path in self._snapshot.inputs:
            if os.path.exists(real := os.path.realpath(store.top / path)):
                name = store.shown(path)
                spared = any(_covers(pattern, name) for pattern in without)
                assumed = is_environment(store.top / path) or name.startswith("../")
                needed = not spared and (path in self._snapshot.named or not assumed)
                yield Input(path, real, is_filled(real), needed)


def _covers(pattern: str, name: str) -> bool:
    return disk.within(name, [os.path.normpath(pattern)]) or fnmatchcase(name, pattern)
