"""Waiting for agents to come to rest, in this process or another."""

import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ..core.requests import Ask
from ..core.state import State
from ..core.status import Status
from ..store.record import Record

if TYPE_CHECKING:
    from .engine import Engine

POLL_SECONDS = 0.1  # for what other processes do; our own jobs wake us at once


class Watch:
    def __init__(self, engine: "Engine", ids: Sequence[str]) -> None:
        self._engine, self._record = engine, engine.record
        self._rev, self._endings = self._record.rev, engine.endings
        self.busy = set(self._record.busy(id=ids))
        self.settled = [id for id in ids if id not in self.busy]

    async def step(self) -> list[str]:
        """Wait for a moment at most, and return those that came to rest."""
        engine = self._engine
        if self._endings == engine.endings:
            await engine.next_ending(POLL_SECONDS)
        rev, self._rev, self._endings = self._rev, self._record.rev, engine.endings
        changed = [id for id in self._record.column("rev", since=rev) if id in self.busy]
        working = self._record.busy(id=[id for id in changed if id not in engine.jobs])
        rested = [id for id in changed if id not in engine.jobs and id not in working]
        self.busy.difference_update(rested)
        self.settled += rested
        await engine.recover(unless_within=1.0)
        return rested

    async def pause(self, seconds: float, *, until_first: bool = False) -> None:
        """Until all have come to rest, or the first, or the time is up."""
        end = time.monotonic() + seconds
        while self.busy and time.monotonic() < end:
            if await self.step() and until_first:
                return


def family(record: Record, ids: Collection[str]) -> list[str]:
    """These, and the instances of the tasks and runs among them."""
    return list(dict.fromkeys([*ids, *record.ids(parent=ids)]))


def run_of(record: Record, state: State) -> State | None:
    runs = record.select(id=state.parent, kind="run") if state.parent else []
    return runs[0] if runs else None


def holdups(engine: "Engine", ids: Collection[str]) -> tuple[list[Ask], bool]:
    """The open requests that hold these agents up, and whether nothing else can advance them."""
    record = engine.record
    if not (asks := record.requests()):
        return [], False
    involved = set(record.busy(id=family(record, ids)))
    unseen = set(involved)
    while planned := record.ids(id=unseen, status=Status.PLANNED):
        needed = {other for id in planned for other in record.brief(id).after}
        unseen = set(record.busy(id=family(record, needed))) - involved
        involved |= unseen
    queues = set(record.column("owner", id=involved, status=Status.QUEUED).values())
    going = (Status.RUNNING, Status.NEEDS_YOU, Status.PLANNING)
    involved.update(record.ids(owner=queues, status=going, kind="instance"))
    asks = [ask for ask in asks if ask.instance in involved]
    asking = {ask.instance for ask in asks}
    advancing = engine.desk.deciding or any(
        state.id not in asking and not state.details.get("awaiting")
        for state in record.select(id=involved, status=going)
    )
    return asks, bool(asks) and not advancing
