"""A workspace whose commands and Python kernel run on a Dask worker.

The kernel's checkout stays the truth: file tools, saving and merging use it as they always do.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from msgspec.structs import astuple

from ...core.brief import Brief
from ...core.errors import OutcomeUnknown, Refused, ToolError, WorkspaceLost
from ...core.text import Json, headline
from ..base import Completed, Found, Location, Selection
from ..checkout import Checkout
from ..local import LocalWorkspace
from ..versions.snapshot import Snapshot
from .leases import Cluster, Lease
from .messages import WorkerLost
from .mirror import moved
from .source import Source
from .visit import ANSWER_SECONDS, Visit

ATTEMPTS = 3  # workers that may die under one start or one check
_MOVED = "You were moved to another worker, so the Python variables from before are gone.\n"


class Terms(NamedTuple):
    """What the project gives every workspace on a cluster."""

    cluster: Cluster
    snapshot: Callable[..., Awaitable[Snapshot]]  # takes one of the project
    sandbox: Literal["auto"] | bool
    without: Sequence[str] = ()  # inputs that a worker need not have


class Witness:
    """Hears how a workspace fares."""

    def looking(self) -> None:
        """It waits for a worker."""

    def arrived(self, address: str) -> None:
        """It has one, and its files are there."""

    def running(self) -> None:
        """A command or a cell is about to see them."""


class OnWorker(Location, frozen=True):
    """A file that only the worker has, such as a long output or an installed package."""


class ClusterWorkspace(LocalWorkspace):
    def __init__(self, checkout: Checkout, brief: Brief, terms: Terms) -> None:
        super().__init__(checkout, sandbox=True)
        self.witness = Witness()
        self._brief, self._terms = brief, terms
        self._visit: Visit | None = None
        self._python_ran_on: Visit | None = None
        self._turn = asyncio.Lock()

    @property
    def unsandboxed(self) -> str | None:
        if not (self._visit and self._visit.unsandboxed):
            return None
        linked = headline(", ".join(self.checkout.live_inputs))
        reach = f", within reach of the linked data ({linked})" if linked else ""
        return f"It runs on {self._visit.lease.address}{reach}. {self._visit.unsandboxed}"

    async def connect(self) -> Visit:
        """Get a worker, unless the last one is still there."""
        if self._visit and await self._visit.lease.is_held():
            return self._visit
        before = self._visit
        if before:
            before.lease.release()
        self.witness.looking()
        visit = self._visit = await self._settle()
        self.witness.arrived(visit.lease.address)
        if before and visit.unsandboxed and not before.unsandboxed:
            # The call was permitted on the understanding that it would run in a sandbox.
            raise ToolError("It was not run: you were moved to a worker with no sandbox. Retry.")
        return visit

    async def locate(self, path: str, *, writing: bool = False) -> Location:
        if visit := self._visit:
            path = moved(path, visit.here)  # commands print the worker's paths
        location = await super().locate(path, writing=writing)
        not_here = location.outside or not os.path.lexists(location.real)
        if visit and visit.steps and not_here and not writing:
            with suppress(WorkerLost):
                if found := await visit.lease.call("find", moved(path, visit.there)):
                    return OnWorker(*astuple(found))
        return location

    async def read(self, location: Location) -> bytes | None:
        if isinstance(location, OnWorker):
            content: bytes | None = await self._look("read", location=location)
            return content
        return await super().read(location)

    async def write(self, location: Location, content: bytes, *, replacing: bytes | None) -> None:
        await super().write(location, content, replacing=replacing)
        if self._visit and self._visit.mirror:
            self._visit.mirror.owe(location.real)

    async def list_files(self, selection: Selection, limit: int) -> Found:
        if isinstance(selection.top, OnWorker):
            found: Found = await self._look("list_files", selection=selection, limit=limit)
            return found
        return await super().list_files(selection, limit)

    async def search(
        self, pattern: str, selection: Selection, *, ignore_case: bool, limit: int
    ) -> Found:
        options: Json = {"selection": selection, "ignore_case": ignore_case, "limit": limit}
        if isinstance(selection.top, OnWorker):
            found: Found = await self._look("search", pattern=pattern, **options)
            return found
        return await super().search(pattern, **options)

    async def run(
        self, command: str, *, timeout: float, network: bool = False, sandbox: bool = True
    ) -> Completed:
        options = {"timeout": timeout, "network": network, "sandbox": sandbox}
        done: Completed = await self._step("run", command=command, **options)
        return done

    async def check(self, command: str, *, timeout: float) -> Completed:
        """It leaves the work as it was, so it can simply run again if its worker dies."""
        for _ in range(ATTEMPTS):
            with suppress(OutcomeUnknown):
                async with self.checkout.aside():
                    return await self.run(command, timeout=timeout)
        raise WorkspaceLost(f"{ATTEMPTS} workers in a row died while running: {command}")

    async def python(self, code: str, *, timeout: float) -> list[Json]:
        outputs: list[Json] = await self._step("python", code=code, timeout=timeout)
        before, self._python_ran_on = self._python_ran_on, self._visit
        if before and before is not self._visit:
            outputs.insert(0, {"output_type": "stream", "name": "stderr", "text": _MOVED})
        return outputs

    async def close(self) -> None:
        visit, self._visit = self._visit, None
        if not visit:
            return
        try:
            with suppress(WorkerLost, TimeoutError):
                # Only a Python kernel outlives its call, and it may have written since.
                if visit is self._python_ran_on and await visit.lease.is_held():
                    await asyncio.wait_for(visit.lease.call("look", "close", {}), ANSWER_SECONDS)
                    await visit.step("close")  # no limit on this, as it may bring much
        finally:
            visit.lease.release()

    async def _step(self, method: str, **options: Any) -> Any:
        async with self._turn:
            visit = await self.connect()
            self.witness.running()
            try:
                return await visit.step(method, **options)
            except WorkerLost as error:
                raise OutcomeUnknown(str(error)) from None

    async def _look(self, method: str, **options: Any) -> Any:
        with suppress(WorkerLost):
            if self._visit:
                return await self._visit.lease.call("look", method, options)
        raise ToolError("That was only on a worker that has gone. Make it again.")

    async def _settle(self) -> Visit:
        checkout, brief, terms = self.checkout, self._brief, self._terms
        snapshot = None if checkout.work.managed else await terms.snapshot(link=brief.link)
        await checkout.ready()
        source = await asyncio.to_thread(Source, terms.cluster.stores, checkout, snapshot)
        for _ in range(ATTEMPTS):
            with suppress(WorkerLost):
                try:
                    return await self._move_in(source, await terms.cluster.lease(self._resources))
                except (Refused, OSError) as error:
                    raise WorkspaceLost(str(error)) from None
        raise WorkspaceLost(f"{ATTEMPTS} workers in a row died before the workspace was ready.")

    @property
    def _resources(self) -> dict[str, float]:
        return self._brief.resources or {}

    async def _move_in(self, source: Source, lease: Lease) -> Visit:
        terms = self._terms
        try:
            order = await asyncio.to_thread(source.order, self._brief, terms.sandbox, terms.without)
            async with terms.cluster.stocking[lease.address]:
                await source.stock(lease, order, terms.cluster.versions)
            opened = await lease.call("open")
            return await asyncio.to_thread(Visit, lease, order, opened, source.managed)
        except BaseException as error:
            lease.release()
            if isinstance(error, Refused | OSError):
                raise Refused(f"Cannot work on the worker {lease.address}. {error}") from None
            raise
