"""In the kernel: an instance's stay on one worker, whose copy is kept in step with the checkout."""

import asyncio
from contextlib import suppress
from typing import Any

from ...core.errors import Error, ToolError
from ..checkouts import saving
from ..checkouts.managed import Managed
from .leases import Lease
from .messages import Opened, Order, Step, WorkerLost
from .mirror import Mirror
from .parcels import Parcel

ANSWER_SECONDS = 30  # for a worker to hear of a cancel


class Visit:
    """Making one blocks. Without `managed`, the instance reads the project and changes nothing."""

    def __init__(self, lease: Lease, order: Order, opened: Opened, managed: Managed | None) -> None:
        self.lease, self.unsandboxed = lease, opened.unsandboxed
        self.there = {order.files: opened.files}
        self.here = {opened.files: order.files}
        self.mirror: Mirror | None = None
        self.steps = 0
        if managed:
            self.mirror = Mirror(managed, self.there | {order.top: opened.top})
            found = saving.contents(managed)
            self.mirror.owed = {*found.edits, *found.artifacts}

    async def step(self, method: str, **options: Any) -> Any:
        """Call the worker's workspace. What it changed comes back, also if it is cancelled."""
        number = self.steps = self.steps + 1
        stepping = asyncio.create_task(self._step(number, method, options))
        try:
            return (await asyncio.shield(stepping)).outcome.unwrap()
        except asyncio.CancelledError:
            try:
                await asyncio.wait_for(self.lease.call("interrupt", number), ANSWER_SECONDS)
            except (WorkerLost, TimeoutError):
                self.lease.release()
            with suppress(Error):
                await stepping
            raise

    async def _step(self, number: int, method: str, options: dict[str, Any]) -> Step:
        try:
            step: Step = await self.lease.call("step", number, await self._send(), method, options)
            await self._receive(step.changes)
        except (Error, OSError) as error:
            self.lease.release()  # the copies may differ now, so the next step starts from ours
            if isinstance(error, WorkerLost):
                raise
            raise ToolError(
                f"Files could not be carried to or from the worker ({error}), so what this call "
                "changed was not kept. Python variables from before are gone."
            ) from None
        return step

    async def _send(self) -> Parcel:
        """Send the edits made here, but for the last parcel, which goes with the call."""
        if not self.mirror:
            return Parcel((), last=True)
        parcels = self.mirror.changes()
        while not (parcel := await asyncio.to_thread(parcels.__next__)).last:
            await self.lease.call("take", parcel)
        return parcel

    async def _receive(self, parcel: Parcel) -> None:
        while self.mirror:
            await asyncio.to_thread(self.mirror.take, parcel)
            if parcel.last:
                return
            parcel = await self.lease.call("more")
