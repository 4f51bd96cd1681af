"""Commands that stop agents and start them again."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..agent import prompts
from ..agent.inbox import post
from ..core.errors import Refused
from ..core.state import State
from ..core.status import STOPPED, Status
from ..core.text import Json
from .briefs import required
from .locks import ProjectLock
from .replay import Origin
from .waiting import family

if TYPE_CHECKING:
    from .engine import Engine

Command = TypeVar("Command", bound=Callable[..., Coroutine[Any, Any, Any]])


def in_a_kernel(command: Command) -> Command:
    """Agents run where the user's settings and key are, so a server passes these commands on."""

    @wraps(command)
    async def routed(self: "Steering", *args: Any, **kwargs: Any) -> Any:
        engine = self._engine
        if engine.hosts_agents:
            await engine.announce()
            await engine.recover()
            return await command(self, *args, **kwargs)
        _, *arguments = signature(command).bind(self, *args, **kwargs).arguments.items()
        given = dict(arguments)
        owners = engine.record.column("owner", id=given.get("ids") or [given.get("id", "")])
        for name in dict.fromkeys([*owners.values(), *engine.presence.others()]):
            with suppress(ConnectionError):
                if await engine.presence.send(name, "hosts_agents"):
                    return await engine.presence.send(name, command.__name__, **given)
        raise Refused(
            "Agents run in a kernel, and none has this project open. "
            "Run `%load_ext jupyter_agents` and `%agents list` in a notebook, then try again."
        )

    return cast(Command, routed)


class Steering:
    def __init__(self, engine: "Engine") -> None:
        self._engine, self._record = engine, engine.record
        # While it is held, no other process changes an agent at rest.
        self._exclusive = ProjectLock(engine.home / "commands.lock")

    def _at_rest(self, id: str, verb: str) -> State:
        state = self._record.state(id)
        if state.busy:
            raise Refused(f"Cannot {verb} {state.label}: it is {state.status}. Wait for it first.")
        if self._borrowed(state):
            raise Refused(f"Cannot {verb} {state.label} while run() is using its workspace.")
        return state

    def _borrowed(self, state: State) -> bool:
        return self._engine.presence.is_alive(state.details.get("borrowed"))

    def _in_run(self, state: State) -> bool:
        return bool(state.parent and self._record.column("kind", id=state.parent, kind="run"))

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
        if not record.column("status", id=ids, status=resting):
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
                    "For a run, merge with paths= or commit=False."
                )
            if not state.work.files or state.work.isolation == "shared":
                raise Refused(f"{state.label} has no unmerged changes, so nothing conflicts.")
            await self._make_ready(state)
            work, conflicts = await self._engine.folder.rebase(state.work)
            with self._record.transaction():
                said = {"text": "Moved onto the project's current code."}
                marks = {"conflicts": conflicts or None}
                self._record.append(id, "note", said, work=work, details=marks)
                post(self._record, id, prompts.to_resolve(conflicts), "engine")
                self._engine.launch(state)
