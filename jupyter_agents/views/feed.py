"""Keeping a query's answer up to date, for a kernel's widgets and for the server's sockets."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Coroutine
from functools import cache
from typing import Any, TypeVar

import msgspec

from ..core.errors import Error
from ..core.text import Json
from ..engine.engine import Engine
from ..engine.thread import submit
from .queries import Agent, Diff, Group, Query, Roles
from .sections import Alerts, Board

T = TypeVar("T")
# What users can cause, and are told about in a line.
EXPECTED = (Error, ValueError, TypeError, LookupError)
TICK_SECONDS = 0.05
STREAM_SECONDS = 0.2
STREAM_SHOWN = 4000


class Clashes(Query, frozen=True):
    pass


def parse(key: str) -> Query:
    known = Agent | Group | Diff | Roles | Board | Alerts | Clashes
    query: Query = msgspec.json.decode(key, type=known)
    return query


def problem(error: Exception) -> Json:
    message = str(error.args[0]) if isinstance(error, KeyError) else str(error)
    return {"type": type(error).__name__, "message": message, "files": getattr(error, "files", [])}


async def on_engine(work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(submit(work))


class Pulse:
    """One poll of the record, shared by all that follow it from one event loop."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.rev = engine.record.rev
        self._touched: dict[str, int] = {}
        self._recovered = 0.0
        self._tick: asyncio.Task[None] | None = None

    async def change(self, members: Collection[str] | None, since: int) -> None:
        """Return once one of the members has an event after `since`."""
        while True:
            if self.rev > since:
                if members is None or any(self._touched.get(id, 0) > since for id in members):
                    return
                since = self.rev
            if self._tick is None or self._tick.done():
                self._tick = asyncio.create_task(self._next_event())
            await asyncio.shield(self._tick)

    async def _next_event(self) -> None:
        """Gives up after a second, so that polling ends soon after the last follower has."""
        record = self._engine.record
        if time.monotonic() - self._recovered > 1:
            self._recovered = time.monotonic()
            await on_engine(self._engine.recover())
        for _ in range(round(1 / TICK_SECONDS)):
            await asyncio.sleep(TICK_SECONDS)
            changed = "SELECT id, parent, rev FROM instances WHERE rev > ? ORDER BY rev"
            if rows := record.query(changed, [self.rev]):
                for id, parent, rev in rows:
                    self.rev = self._touched[id] = self._touched[parent or id] = rev
                return


@cache
def _pulse(engine: Engine, loop: asyncio.AbstractEventLoop) -> Pulse:
    return Pulse(engine)


async def follow(engine: Engine, key: str, *, stream: bool = True) -> AsyncIterator[Json]:
    """Yield `{"data": …}` or `{"problem": …}` now, and again whenever it changes."""
    pulse = _pulse(engine, asyncio.get_running_loop())
    last = None
    try:
        query = parse(key)
        members = query.members(engine.record)
        await on_engine(engine.recover())
        while True:
            seen, began = pulse.rev, time.monotonic()
            data = await _read(engine, query)
            streams = stream and isinstance(query, Agent) and data["status"] == "running"
            if streams:
                live = await on_engine(engine.live([data["id"]]))
                data["live"] = live.get(data["id"], "")[-STREAM_SHOWN:]
            took = time.monotonic() - began
            if data != last:
                yield {"data": (last := data)}
            # A costly view is read less often, so that watching never slows the work much.
            await asyncio.sleep(max(4 * took, 2 if isinstance(query, Clashes) else TICK_SECONDS))
            try:
                async with asyncio.timeout(STREAM_SECONDS if streams else None):
                    await pulse.change(members, seen)
            except TimeoutError:
                continue
    except EXPECTED as error:
        yield {"problem": problem(error)}


async def _read(engine: Engine, query: Query) -> Json:
    if isinstance(query, Clashes):
        clashes = msgspec.to_builtins(await on_engine(engine.command("clashes", {})))[:500]
        ids = {clash[side] for clash in clashes for side in ("id", "other")}
        return {"clashes": clashes, "names": engine.record.column("name", id=ids)}
    return await asyncio.to_thread(query.read, engine.record)
