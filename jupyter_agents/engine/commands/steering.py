"""Commands that stop agents and start them again."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any

from ...agent import prompts
from ...agent.inbox import post
from ...core.errors import Refused
from ...core.state import State
from ...core.status import STOPPED, Status
from ...core.text import Json
from ...core.work import Work
from ..briefs import required
from ..reruns.replay import Origin
from ..waiting import family
from .base import READY, Base, in_a_kernel, touched


class Steering(Base):
    async def cancel(self, ids: Sequence[str]) -> None:
        engine, record = self._engine, self._record
        ids = family(record, ids)
        stopping: list[Awaitable[Any]] = [engine.stop(ids, Status.CANCELLED)]
        busy = record.busy(id=ids)
        for owner in set(busy.values()) - {engine.presence.name}:
            theirs = [id for id in busy if busy[id] == owner]
            stopping.append(engine.presence.send(owner, "cancel", ids=theirs))
        await asyncio.gather(*stopping, return_exceptions=True)
        await engine.recover()
        resting = (Status.INTERRUPTED, Status.BLOCKED, Status.PLANNED)
        if not record.ids(id=ids, status=resting):
            return
        async with self._exclusive:
            for state in record.select(id=ids, status=resting):
                work = state.work and await engine.folder.release(state.work)
                status = Status.CANCELLED
                record.append(state.id, "status", {"status": status}, status=status, work=work)
        engine.note_ending()

    @in_a_kernel
    async def send(self, id: str, text: str, origin: Origin | None = None) -> None:
        """With an `origin`, a message that an earlier run of the cell sent is not sent again."""
        state = self._record.state(id)
        if state.kind == "run":
            raise Refused("A run takes no messages. Send to one of run.instances.")
        if state.parent and self._record.state(state.parent).kind == "task":
            raise Refused(
                f"{state.label} takes instructions only from its task. "
                f"Use task.send(), on task {state.parent}."
            )
        if not (origin and self._engine.replay.was_sent(id, text, origin)):
            await self.deliver(id, text, "user", **(origin.marks if origin else {}))
        elif state.status in STOPPED:
            await self.retry(id)

    async def deliver(self, id: str, text: str, source: str, **marks: object) -> None:
        """Post a message, and start the agent again if it is at rest."""
        text = required("message", text)
        with self._record.transaction():
            if self._record.state(id).busy:
                post(self._record, id, text, source, **marks)
                return
        async with self._exclusive:
            if not self._record.state(id).busy:
                await self._make_ready(self._at_rest(id, "send to"))
            with self._record.transaction():
                post(self._record, id, text, source, **marks)
                if not (state := self._record.state(id)).busy:
                    self._engine.launch(state)

    @in_a_kernel
    async def retry(self, id: str | None = None, ids: Sequence[str] = ()) -> list[str]:
        """Go on with those that stopped early, and with what they held up."""
        record, named = self._record, [id] if id else ids
        async with self._exclusive:
            stopped = record.select(id=named, status=STOPPED)
            runs = [state.id for state in stopped if state.kind == "run"]
            states = self._with_relatives([*stopped, *record.select(parent=runs, status=STOPPED)])
            for state in states:
                await self._make_ready(state)
            with record.transaction():
                # Starting one of a run's instances starts the run too.
                for state in (state for state in states if state.id not in self._engine.jobs):
                    self._engine.launch(state)
        return [state.id for state in states]

    def _with_relatives(self, states: list[State]) -> list[State]:
        """With the stopped agents that they wait for, and those that are blocked by them."""
        record = self._record
        chosen = {state.id: state for state in states}
        blocked = {s.id: record.brief(s.id).after for s in record.select(status=Status.BLOCKED)}
        while True:
            needed = {other for id in blocked.keys() & chosen for other in blocked[id]}
            freed = {id for id, after in blocked.items() if not chosen.keys().isdisjoint(after)}
            more = record.select(id=(needed | freed) - chosen.keys(), status=STOPPED)
            if not more:
                return list(chosen.values())
            chosen |= {state.id: state for state in more}

    @in_a_kernel
    async def resume(self, ids: Sequence[str] | None = None) -> Json:
        """The ids that came back, and for each that did not, why."""
        record, stopped = self._record, {}
        async with self._exclusive:
            lost = record.select(status=Status.INTERRUPTED) if ids is None else record.states(ids)
            runs = record.select(id={s.parent for s in lost if s.parent}, kind="run")
            lost = list(
                {s.id: s for s in [*lost, *runs] if s.status == Status.INTERRUPTED}.values()
            )
            resumed, leaders = [], {state.id for state in lost if state.kind != "instance"}
            for state in (state for state in lost if state.parent not in leaders):
                try:
                    await self._make_ready(state)
                    resumed.append(state)
                except Refused as reason:
                    stopped[state.id] = str(reason)
                    record.append(state.id, "note", {"text": str(reason)}, error=str(reason))
            with record.transaction():
                for state in resumed:
                    self._engine.launch(state)
        return {"resumed": [state.id for state in resumed], "stopped": stopped}

    async def _make_ready(self, state: State) -> None:
        """Refuse, unless the agent can go on here."""
        engine, brief = self._engine, self._record.brief(state.id)
        engine.refuse_if_gone()
        if not brief.agent:
            await asyncio.to_thread(lambda: engine.model)
        if brief.functions and state.id not in engine.kits:
            raise Refused(
                f"{state.label} uses functions that this kernel does not have. "
                "Re-run the cell that spawned it."
            )
        if (
            state.work
            and state.kind == "instance"
            and (why := await engine.folder.gone(state.work))
        ):
            raise Refused(f"{state.label} cannot go on: {why}")

    @in_a_kernel
    async def resolve(self, id: str) -> None:
        """Have an instance redo its change on the project's current code."""
        async with self._exclusive:
            state = self._at_rest(id, "resolve")
            if state.status == Status.MERGED:
                return  # as on a second Run All
            if (
                state.kind != "instance"
                or self._in_run(state)
                or state.status != Status.DONE
                or not state.work
            ):
                raise Refused(
                    f"Only a done instance of its own can resolve, and {state.label} is not one. "
                    "A run resolves as a whole, with run.resolve()."
                )
            if not state.work.files or state.work.isolation == "shared":
                raise Refused(f"{state.label} has no unmerged changes, so nothing conflicts.")
            for other in self._pending([id]):
                shared = touched([other]) & touched([state.work])
                if shared and self._record.ids(id=other.id, status=READY):
                    raise Refused(
                        f"{state.label} builds on {other.id}. Merge or discard that first."
                    )
            await self._make_ready(state)
            work, conflicts = await self._engine.folder.rebase(state.work)
            self._redo(state, work, conflicts)

    def _redo(self, state: State, work: Work, conflicts: Sequence[str]) -> None:
        with self._record.transaction():
            said = {"text": "Moved onto the project's current code."}
            marks = {"conflicts": conflicts or None}
            self._record.append(state.id, "note", said, work=work, details=marks)
            post(self._record, state.id, prompts.to_resolve(conflicts), "engine")
            self._engine.launch(state)
