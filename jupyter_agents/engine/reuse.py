"""Re-running a cell: which earlier agents still answer it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..core.state import State
from ..core.status import Status
from .freshness import Change, Changes, Freshness

if TYPE_CHECKING:
    from .engine import Engine

_UNFINISHED = (Status.INTERRUPTED, Status.PLANNED)
_ANSWERED = (Status.DONE, Status.NEEDS_REVIEW)


@dataclass(frozen=True)
class Origin:
    run: str  # one run of a cell, or of a script
    cell: str | None = None
    notebook: str | None = None  # relative to the project


class Tally:
    """How often each thing has been asked for, in each of the latest runs."""

    def __init__(self) -> None:
        self._runs: dict[str, Counter[object]] = {}

    def count(self, origin: Origin, what: object) -> int:
        counts = self._runs.setdefault(origin.run, Counter())
        if len(self._runs) > 100:
            del self._runs[next(iter(self._runs))]
        counts[what] += 1
        return counts[what]


class Reuse:
    def __init__(self, engine: "Engine", origin: Origin) -> None:
        self._engine, self._record = engine, engine.record
        self._freshness = Freshness(engine.record, engine.root, engine.home, origin.notebook)
        self._changes: dict[object, Changes] = {}

    async def find(self, keys: Sequence[str]) -> dict[str, State]:
        latest = await asyncio.to_thread(self._latest, keys)
        return {key: state for key, state in latest.items() if await self._holds(state)}

    def _latest(self, keys: Sequence[str]) -> dict[str, State]:
        return {state.key or "": state for state in self._record.select(key=keys)}

    async def _holds(self, state: State) -> bool:
        if state.status == Status.INTERRUPTED and state.work and state.kind == "instance":
            return not await self._engine.folder.gone(state.work)
        if state.busy or state.status in _UNFINISHED:
            return True
        if state.status == Status.MERGED:
            return await self._stands(state)
        if state.status not in _ANSWERED or state.details.get("rewound"):
            return False
        if state.work and state.work.files and await self._engine.folder.gone(state.work):
            return False
        members = self._record.select(parent=state.id) if state.kind != "instance" else []
        for member in members:
            undone = state.kind == "task" and member.details.get("undone")
            if undone or (member.status == Status.MERGED and not await self._stands(member)):
                return False
        ids = [state.id, *(member.id for member in members if member.status != Status.MERGED)]
        return await asyncio.to_thread(self._freshness.unchanged, ids, self._own_merges(state))

    async def _stands(self, state: State) -> bool:
        return all([await self._engine.folder.stands(merged) for merged in state.merges])

    def _own_merges(self, state: State) -> Changes:
        """What merging itself, its instances, its siblings or those before it did to each file."""
        origins = frozenset(state.details.get("origins", ()))
        kin = (origins, state.parent or (state.id if state.kind != "instance" else None))
        after = self._record.brief(state.id).after if self._merged else ()
        if (key := (kin, after)) not in self._changes:
            ids = [
                other.id
                for other in self._merged
                if other.id in after
                or (other.parent and other.parent == kin[1])
                or origins.intersection(other.details.get("origins", ()))
            ]
            changes: defaultdict[str, list[Change]] = defaultdict(list)
            self._changes[key] = changes
            for event in self._record.events(ids, kinds=["merged"]):
                for path, (old, new) in event.data["digests"].items():
                    changes[path].append((old, new))
        return self._changes[key]

    @cached_property
    def _merged(self) -> list[State]:
        rows = self._record.query("SELECT id FROM instances WHERE merges != '[]'")
        return self._record.states([id for (id,) in rows])
