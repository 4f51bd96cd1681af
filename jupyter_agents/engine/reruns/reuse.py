"""Re-running a cell: which earlier agents still answer it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ...core.state import State
from ...core.status import Status
from ...core.work import Merged, Work
from ..jobs.dependencies import ancestors
from ..steps import steps_of
from .freshness import Change, Changes, Freshness
from .replay import Origin

if TYPE_CHECKING:
    from ..engine import Engine

_UNFINISHED = (Status.INTERRUPTED, Status.PLANNED)
_ANSWERED = (Status.DONE, Status.NEEDS_REVIEW)


class Reuse:
    def __init__(self, engine: "Engine", origin: Origin) -> None:
        self._engine, self._record, self._origin = engine, engine.record, origin
        self._freshness = Freshness(engine.record, engine.root, engine.home, origin.notebook)
        self._ancestors = cache(lambda after: ancestors(engine.record, after))
        self._changes = cache(self._changes_by)

    async def find(self, keys: Sequence[str]) -> dict[str, State]:
        states = await asyncio.to_thread(self._record.select, key=keys)
        latest = {state.key or "": state for state in states}
        return {key: state for key, state in latest.items() if await self._holds(state)}

    async def _holds(self, state: State) -> bool:
        folder = self._engine.folder
        members = self._record.select(parent=state.id) if state.kind != "instance" else []
        undone = state.details.get("rewound") or any(m.details.get("undone") for m in members)
        if undone and not state.busy:
            return False
        # What has reached the user's files must not be made again, whatever has happened since.
        if not state.busy and (landed := _landed(state, members)):
            return all([await folder.stands(change) for change in landed])
        if state.work and state.kind != "task" and not state.busy and await folder.gone(state.work):
            return False
        if state.busy or state.status in _UNFINISHED:
            return True
        if state.status not in _ANSWERED or state.report is None:
            return False
        earlier = self._ancestors(self._record.brief(state.id).after)
        if any(other.busy or (other.ended or 0) > (state.started or 0) for other in earlier):
            return False
        ids = [state.id, *(member.id for member in members)]
        changes = self._changes(self._kin(state, earlier))
        return await asyncio.to_thread(self._freshness.unchanged, ids, changes)

    def _kin(self, state: State, earlier: Sequence[State]) -> frozenset[str]:
        """Those whose merges are no change to it: its siblings, and those before or after it.

        But a call that follows a merge in its own cell or script means the merged code.
        """
        origins = set(state.details.get("origins", ()))
        related = {
            other.id
            for other, before in self._merged
            if state.id in before or not origins.isdisjoint(other.details.get("origins", ()))
        }
        return frozenset(
            related - self._engine.replay.merged_in(self._origin) | {other.id for other in earlier}
        )

    def _changes_by(self, ids: frozenset[str]) -> Changes:
        changes: defaultdict[str, list[Change]] = defaultdict(list)
        for event in self._record.events(list(ids), kinds=["merged"]):
            for path, (old, new) in event.data["digests"].items():
                changes[path].append((old, new))
        return changes

    @cached_property
    def _merged(self) -> list[tuple[State, set[str]]]:
        """Each agent that has a merge, and the ids of those that it came after."""
        rows = self._record.query("SELECT id FROM instances WHERE merges != '[]'")
        return [
            (state, {other.id for other in self._ancestors(self._record.brief(state.id).after)})
            for state in self._record.states([id for (id,) in rows])
        ]


def _landed(state: State, members: Sequence[State]) -> list[Merged | Work]:
    """Its merges, and its edits in the project folder itself. A failed first try has none."""
    if state.kind == "task":
        if state.status != Status.DONE and state.details.get("turn", 0) < 2:
            return []
        edits = [step.edits for step in steps_of(state) if step.edits]
        return [*edits, *(change for member in members for change in _landed(member, ()))]
    work = state.work
    if work and work.isolation == "shared" and work.files and state.status == Status.DONE:
        return [work]
    return list(state.merges)
