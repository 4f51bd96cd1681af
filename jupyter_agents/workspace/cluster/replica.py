"""On a worker: one instance's workspace. The kernel calls its public methods."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...core.brief import Brief
from ...core.errors import Refused, ToolError
from .. import disk
from ..base import Location
from ..checkout import Checkout
from ..checkouts.managed import Managed, held
from ..checkouts.note import note_path
from ..commands.sandbox import sandbox_problem
from ..local import LocalWorkspace
from ..versions import refs
from ..versions.stores import repository_around
from .depot import Depot
from .messages import Needs, Opened, Order, Outcome, Step
from .mirror import Mirror
from .parcels import Delivery, Parcel


class Replica:
    _order: Order
    _depot: Depot
    _workspace: LocalWorkspace
    _mirror: Mirror
    _changes: Iterator[Parcel]

    def __init__(self, id: str, depot_for: Callable[[str], Depot], private: Path) -> None:
        self._id, self._depot_for = id, depot_for
        self._private = private  # all of the worker's own files
        self._delivery: Delivery | None = None
        self._steps: dict[int, asyncio.Task[Any]] = {}
        self._interrupted = 0

    async def order(self, order: Order) -> Needs:
        self._order, self._depot = order, self._depot_for(order.prefix)
        if order.sandbox is True and (problem := await asyncio.to_thread(sandbox_problem)):
            raise Refused(f"sandbox=True needs a sandbox. {problem}")
        return await asyncio.to_thread(self._depot.needs, order)

    async def add_tree(self, since: str | None, parcel: Parcel) -> None:
        await self._receive(parcel, self._depot.add_tree, self._order.tree, since)

    async def add_data(self, parcel: Parcel) -> None:
        await self._receive(parcel, self._depot.add_data, self._order)

    async def open(self) -> Opened:
        order, depot = self._order, self._depot
        protected = not await asyncio.to_thread(sandbox_problem) and bool(order.sandbox)
        snapshot = await asyncio.to_thread(depot.snapshot, order)
        checkout = await depot.folder.open(self._id, Brief(""), snapshot, protected=protected)
        await checkout.ready()
        managed = await asyncio.to_thread(self._adapt, checkout)
        places = {str(managed.files): order.files, str(depot.top): order.top}
        self._mirror = await asyncio.to_thread(Mirror, managed, places)
        data = [replace(d, file=str(depot.data / Path(d.file).name)) for d in order.data]
        self._workspace = LocalWorkspace(checkout, sandbox=protected, data=data)
        return Opened(str(managed.files), str(depot.top), self._workspace.unsandboxed)

    async def take(self, parcel: Parcel) -> None:
        await asyncio.to_thread(self._mirror.take, parcel)

    async def step(self, number: int, edits: Parcel, method: str, options: dict[str, Any]) -> Step:
        """Take the kernel's last edits, call the workspace, and find what that changed."""
        await self.take(edits)
        outcome = Outcome(error=ToolError("It was cancelled."))
        if number > self._interrupted:
            task = asyncio.create_task(getattr(self._workspace, method)(**options))
            self._steps[number] = task
            await asyncio.wait([task])
            del self._steps[number]
            outcome = outcome if task.cancelled() else outcome_of(task)
        nothing = iter([Parcel((), last=True)])
        self._changes = self._mirror.changes() if self._order.writable else nothing
        return Step(outcome, await self.more())

    async def more(self) -> Parcel:
        return await asyncio.to_thread(self._changes.__next__)

    async def interrupt(self, number: int) -> None:
        """It may overtake the step that it is for."""
        self._interrupted = number
        if task := self._steps.get(number):
            task.cancel()

    async def find(self, path: str) -> Location | None:
        location = await self._workspace.locate(path)
        return location if Path(location.real).exists() else None

    async def look(self, method: str, options: dict[str, Any]) -> Any:
        return await getattr(self._workspace, method)(**options)

    async def stop(self) -> None:
        """End the step under way, so that its call returns."""
        await self.interrupt(2**63)
        for task in self._steps.values():
            task.cancel()

    async def remove(self) -> None:
        if hasattr(self, "_workspace"):
            await self._workspace.close()
        if hasattr(self, "_depot"):
            await asyncio.to_thread(self._free)

    async def _receive(self, parcel: Parcel, keep: Callable[..., None], *arguments: Any) -> None:
        def receive() -> None:
            self._delivery = self._delivery or Delivery(self._depot.path / self._id)
            self._delivery.add(parcel)
            if parcel.last:
                delivery, self._delivery = self._delivery, None
                keep(*arguments, delivery)
                disk.erase(delivery.folder)

        await asyncio.to_thread(receive)

    def _adapt(self, checkout: Checkout) -> Managed:
        """The user's own folders may be here too, on a shared disk."""
        order = self._order
        top = Path(order.top)
        checkout.writable = order.writable
        checkout.hidden = [self._private, Path(order.home)]
        if top.is_dir() and (not order.in_git or repository_around(top) == top):
            # As on their machine: its secrets are hidden, and imports of it lead to the workspace.
            checkout.project = top / order.prefix
        else:
            checkout.hidden = [*checkout.hidden, top]
        return Managed.load(self._depot.stores, self._id)

    def _free(self) -> None:
        stores = self._depot.stores
        disk.erase(self._depot.path / self._id)
        if (note := note_path(stores.home, self._id)).exists():
            with held(stores, self._id) as managed:
                managed.free()
                ours = (refs.BRANCHES + refs.branch_for(self._id, None), refs.KEPT + self._id)
                refs.update(stores.git, dict.fromkeys(ours))
            note.unlink()


def outcome_of(task: asyncio.Task[Any]) -> Outcome:
    return Outcome(error=error) if (error := task.exception()) else Outcome(task.result())
