"""What an instance gets from those that it comes after."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...agent.prompts import quoted
from ...core.brief import Brief
from ...core.state import State
from ...core.status import FINISHED, Status
from ...core.text import clip
from ...core.work import Work
from ...store.record import Record
from ..waiting import Watch, run_of
from .base import Blocked

if TYPE_CHECKING:
    from ..engine import Engine

MAX_REPORT = 20_000
MAX_REPORTS = 200_000


async def await_finished(engine: "Engine", ids: Sequence[str]) -> None:
    await _await_each(engine, ids)
    while again := list(engine.record.busy(id=ids)):  # these had a follow-up meanwhile
        await _await_each(engine, again)


async def _await_each(engine: "Engine", ids: Sequence[str]) -> None:
    watch = Watch(engine, ids)
    settled = watch.settled
    while True:
        for state in engine.record.states(settled):
            if state.status not in FINISHED or state.status == Status.DISCARDED:
                raise Blocked(f"It comes after {state.label}, which is {state.status}.")
            if state.report is None:
                raise Blocked(
                    f"It comes after {state.label}, which was stopped before it finished."
                )
        if not watch.busy:
            return
        # Sleeping on the jobs themselves keeps a long queue of dependents from polling.
        if watch.busy <= engine.jobs.keys():
            tasks = [engine.jobs[id].task for id in watch.busy]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        settled = await watch.step()


def ancestors(record: Record, ids: Sequence[str]) -> list[State]:
    """These and all that they stand on, each after those that it needs."""
    found: list[State] = []
    seen: set[str] = set()
    stack = [(state, False) for state in reversed(record.select(id=ids) if ids else [])]
    while stack:
        state, ready = stack.pop()
        if ready:
            found.append(state)
        elif state.id not in seen:
            seen.add(state.id)
            earlier = {*record.brief(state.id).after, *state.details.get("onto", ())} - seen
            stack += [(state, True), *((other, False) for other in record.select(id=earlier)[::-1])]
    return found


async def work_of(engine: "Engine", ids: Sequence[str]) -> list[Work]:
    """All that these stand on. What the project already has is named, but has no changes."""
    record, works = engine.record, []
    for state in ancestors(record, ids):
        # Of one further back that is unfinished, what the later ones built on counts.
        finished = state.status in (Status.DONE, Status.NEEDS_REVIEW, Status.MERGED)
        if state.work and state.work.managed and (finished or state.id in ids):
            # Once a run is merged, even in part, only its combined work tells what is left.
            run = run_of(record, state)
            whole = run if run and run.merges else state
            if whole is not state:
                works.append(Work(state.id, state.work.isolation))
            merged = await is_in_project(engine, whole)
            works.append(whole.work if whole.work and not merged else Work(whole.id, "worktree"))
    return works


async def is_in_project(engine: "Engine", state: State) -> bool:
    if not state.work or state.status != Status.MERGED:
        return False
    folder = engine.folder
    return all([await folder.stands(m) for m in state.merges]) or bool(
        await folder.gone(state.work)
    )


def reports(record: Record, brief: Brief) -> list[str]:
    if not (ids := brief.after):
        return []
    room = min(MAX_REPORT, MAX_REPORTS // len(ids))
    there = "only if they were merged" if brief.isolation == "shared" else "already"
    return [
        f"These agents finished before you. Their changes are in your workspace {there}.",
        *(quoted("report", s.name, clip(s.report or "", room)) for s in record.states(ids)),
    ]
