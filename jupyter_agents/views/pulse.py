"""One poll of the record, shared by all the views that follow it from one event loop."""

import asyncio
import time
from collections.abc import Coroutine, Set
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from ..core.errors import Error
from ..engine.engine import Engine
from ..engine.thread import submit

T = TypeVar("T")
TICK_SECONDS = 0.05
# How often to look for what logs no event: dead kernels, deletions and pull requests.
CHECK_SECONDS = 1


async def on_engine(work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(submit(work))


class Pulse:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._record = engine, engine.record
        self._listeners: dict[asyncio.Event, Set[str] | None] = {}
        self._poller: asyncio.Task[None] | None = None
        self._rev = self._count = 0

    def listen(self, members: Set[str] | None) -> asyncio.Event:
        """It is set when one of the members, or an instance of one, changes. None means anyone."""
        if self._poller is None or self._poller.done():
            self._rev = self._record.rev
            self._poller = asyncio.create_task(self._poll())
        changed = asyncio.Event()
        self._listeners[changed] = members
        return changed

    def forget(self, changed: asyncio.Event) -> None:
        del self._listeners[changed]

    async def _poll(self) -> None:
        checked = 0.0
        while self._listeners:
            with suppress(Error, OSError):  # each view reports this when it next reads
                if time.monotonic() - checked > CHECK_SECONDS:
                    checked = time.monotonic()
                    await self._check()
                self._announce_events()
            await asyncio.sleep(TICK_SECONDS)

    async def _check(self) -> None:
        await on_engine(self._engine.recover(unless_within=CHECK_SECONDS))
        await on_engine(self._engine.commands.refresh_pulls())
        before, self._count = (
            self._count,
            self._record.query("SELECT count(*) FROM instances")[0][0],
        )
        if self._count < before:
            for changed in self._listeners:
                changed.set()

    def _announce_events(self) -> None:
        rows = self._record.query(
            "SELECT rev, id, parent FROM instances WHERE rev > ?", [self._rev]
        )
        if rows:
            self._rev = max(rows)[0]
            touched = {id for _, *ids in rows for id in ids}
            for changed, members in self._listeners.items():
                if members is None or not touched.isdisjoint(members):
                    changed.set()


@cache
def pulse_for(engine: Engine, loop: asyncio.AbstractEventLoop) -> Pulse:
    return Pulse(engine)
