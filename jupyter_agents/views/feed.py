"""Keeping a query's answer up to date, for a kernel's widgets and for the server's sockets."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable
from contextlib import suppress
from typing import Any

import msgspec

from ..core.errors import Error
from ..core.text import Json
from ..engine.engine import Engine
from .pulse import TICK_SECONDS, on_engine, pulse_for
from .queries import Agent, Diff, Group, Query, Roles
from .sections import Alerts, Board

STREAM_SECONDS = 0.2
STREAM_SHOWN = 4000
CLASH_SECONDS = 2
CLASHES_SHOWN = 500
# A view rests for this many times as long as it took to read, so watching never slows the work.
REST = 5


class Clashes(Query, frozen=True):
    pass


def parse(key: str) -> Query:
    known = Agent | Group | Diff | Roles | Board | Alerts | Clashes
    query: Query = msgspec.json.decode(key, type=known)
    return query


def problem(error: Exception) -> Json:
    if isinstance(error, KeyError):
        message = str(error.args[0])
    else:
        message = str(error) if isinstance(error, Error | ValueError | TypeError) else repr(error)
    return {"problem": {"type": type(error).__name__, "message": message}}


async def answer(work: Awaitable[Any]) -> Json:
    """`{"data": …}` or `{"problem": …}`: whatever goes wrong, a view is not left waiting."""
    try:
        return {"data": await work}
    except Exception as error:
        return problem(error)


async def follow(engine: Engine, key: str, *, stream: bool = True) -> AsyncGenerator[Json]:
    """The query's answer now, and again whenever it changes."""
    pulse = pulse_for(engine, asyncio.get_running_loop())
    try:
        query = parse(key)
        members = query.members(engine.record)
        changed = pulse.listen(None if members is None else set(members))
    except (Error, ValueError, KeyError) as error:
        yield problem(error)
        return
    last = None
    try:
        while True:
            changed.clear()
            began = time.monotonic()
            read = await answer(_read(engine, query))
            least = CLASH_SECONDS if isinstance(query, Clashes) else TICK_SECONDS
            rest = max(least, REST * (time.monotonic() - began))
            streams = stream and read.get("data", {}).get("status") == "running"
            while True:  # streamed text changes without an event, and needs no new reading
                now = await _with_live_text(engine, read["data"]) if streams else read
                if now != last:
                    yield (last := now)
                await asyncio.sleep(rest)
                with suppress(TimeoutError):
                    async with asyncio.timeout(STREAM_SECONDS if streams else None):
                        await changed.wait()
                        break
    finally:
        pulse.forget(changed)


async def _read(engine: Engine, query: Query) -> Json:
    if isinstance(query, Clashes):
        clashes = (await on_engine(engine.command("clashes", {})))[:CLASHES_SHOWN]
        ids = {clash[side] for clash in clashes for side in ("id", "other")}
        return {"clashes": clashes, "names": engine.record.column("name", id=ids)}
    return await asyncio.to_thread(query.read, engine.record)


async def _with_live_text(engine: Engine, data: Json) -> Json:
    live = await answer(on_engine(engine.live([data["id"]])))
    return {"data": data | {"live": live.get("data", {}).get(data["id"], "")[-STREAM_SHOWN:]}}
