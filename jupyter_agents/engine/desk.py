"""Requests: deciding what needs a person, asking, and passing answers back."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from ..agent.permissions import decide, grant_for
from ..agent.threads import on_own_thread
from ..core.errors import ToolError
from ..core.requests import Action, Answer, Ask
from ..core.status import Status
from ..core.text import Json, encodable, visible
from .jobs.base import Job
from .money.metering import parse_limit

if TYPE_CHECKING:
    from .engine import Engine

_RISKS = {
    "network": "with the network",
    "leave_sandbox": "outside the sandbox",
    "unsandboxed": "with no sandbox",
    "secret": "a secret file",
}


class Desk:
    def __init__(self, engine: "Engine") -> None:
        self._engine, self._record = engine, engine.record
        self._waiting: dict[str, asyncio.Future[Answer]] = {}
        self.responder: Callable[[Ask], None] | None = None  # calls the user's on_request
        self.deciding = 0  # requests that the responder has in hand

    def grants(self) -> list[Json]:
        """Each is a rule, and the spawn, map, task or run that it is for; None means all."""
        return list(self._record.preference("grants", []))

    def revoke(self, rule: str) -> None:
        with self._record.transaction():
            kept = [grant for grant in self.grants() if grant["rule"] != rule]
            if kept == self.grants():
                raise ValueError(f"There is no grant {rule!r}. p.grants lists them.")
            self._record.prefer("grants", kept)

    async def permit(self, job: Job, call: str, action: Action) -> None:
        engine, plain_read = self._engine, action.kind == "read" and not action.risks
        if plain_read and not engine.denied:
            return
        granted = [g["rule"] for g in self.grants() if g["batch"] in (None, job.batch)]
        allow = [*engine.settings.allow, *granted]
        decision = decide(
            action, ask=engine.settings.ask, allow=allow, deny=engine.denied, root=str(engine.root)
        )
        verdict, by, reason = decision.verdict, decision.by, decision.reason
        if verdict == "ask":
            answer = await self.ask(job, "approval", _summary(action), action=action)
            verdict, by = "allow" if answer.approved else "deny", answer.by
            reason = "The user denied this." + (f" Their note: {answer.text}" * bool(answer.text))
        if verdict == "deny" or not plain_read:
            what = {"call": call, "tool": action.tool, "kind": action.kind}
            how = {"subject": action.subject, "verdict": verdict, "by": by}
            self._record.append(job.id, "decision", what | how)
        if verdict == "deny":
            raise ToolError(reason)

    async def ask(
        self,
        job: Job,
        kind: Literal["approval", "question", "spend"],
        summary: str,
        *,
        action: Action | None = None,
        choices: Sequence[str] = (),
        limit: str | None = None,
    ) -> Answer:
        id, asked = secrets.token_hex(8), time.time()
        ask = Ask(id, job.id, kind, summary, asked, action, tuple(choices), limit=limit)
        self._waiting[id] = asyncio.get_running_loop().create_future()
        try:
            with self._record.transaction():
                self._record.open_request(ask)
                self.reflect(job.id, job.parent)
            await self._consult(ask)
            self._engine.note_ending()
            given = await self._waiting[id]
        finally:
            del self._waiting[id]
            job.idle_seconds += time.time() - asked
        self.reflect(job.id, job.parent)
        return given

    async def _consult(self, ask: Ask) -> None:
        """Until `on_request` returns, or someone else answers."""
        if not self.responder:
            return
        self.deciding += 1
        responding = asyncio.create_task(self._respond(self.responder, ask))
        try:
            either: list[asyncio.Future[Any]] = [responding, self._waiting[ask.id]]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.deciding -= 1
            responding.cancel()

    async def _respond(self, responder: Callable[[Ask], None], ask: Ask) -> None:
        try:
            await on_own_thread(partial(responder, ask))
        except Exception as error:
            text = encodable(f"on_request raised {error!r}, so the request stays open.")
            self._record.append(ask.instance, "note", {"text": text, "request": ask.id})

    def reflect(self, *ids: str | None) -> None:
        """An instance needs you while it has open requests, and a task while its instances do."""
        for job in (self._engine.jobs[id] for id in ids if id in self._engine.jobs):
            state = job.state
            if state.kind != "run" and state.status in (Status.RUNNING, Status.NEEDS_YOU):
                asking = self._record.column("parent", id=self._record.askers())
                needed = job.id in asking or job.id in asking.values()
                if (status := Status.NEEDS_YOU if needed else Status.RUNNING) != state.status:
                    job.set_status(status)

    async def answer(self, id: str, answer: Answer) -> bool:
        """Answer a request and those that the answer also settles. False if it was not open."""
        record = self._record
        with record.transaction():
            ask = record.request(id)
            if ask is None or ask.answer:
                return False
            if ask.kind == "spend" and answer.approved and answer.text:
                parse_limit(answer.text)
            settled = self._settled_with(ask, answer)
            for request in settled:
                record.answer_request(request.id, answer)
        owners = record.column("owner", id=[request.instance for request in settled])
        for owner in set(owners.values()) - {self._engine.presence.name}:
            with suppress(ConnectionError):
                await self._engine.presence.send(owner, "wake")
        self.wake()
        return True

    def _settled_with(self, ask: Ask, answer: Answer) -> list[Ask]:
        others = self._record.requests()
        batches = self._record.column("batch", id=[other.instance for other in others])
        batch = batches[ask.instance]
        rules = []
        if ask.action and answer.approved and answer.scope != "once":
            rules, grants = grant_for(ask.action), self.grants()
            new = [{"rule": r, "batch": batch if answer.scope == "task" else None} for r in rules]
            self._record.prefer("grants", grants + [g for g in new if g not in grants])

        def settles(other: Ask) -> bool:
            sibling = batches[other.instance] == batch
            if sibling and _likeness(other) == _likeness(ask):
                return True
            if not (rules and other.action and (sibling or answer.scope == "always")):
                return False
            return decide(other.action, ask="always", allow=rules, deny=()).verdict == "allow"

        return [other for other in others if settles(other)]

    def wake(self) -> None:
        """Hand the answers that are now in the record to those who wait for them."""
        for id, waiting in self._waiting.items():
            if not waiting.done() and (ask := self._record.request(id)) and ask.answer:
                waiting.set_result(ask.answer)

    def reconsider_spend(self, batch: str | None = None) -> None:
        """A limit changed, so those who were out of money look again."""
        for ask in (ask for ask in self._record.requests() if ask.id in self._waiting):
            if ask.kind == "spend" and batch in (None, self._engine.jobs[ask.instance].batch):
                self._record.answer_request(ask.id, Answer(approved=True, by="settings"))
        self.wake()


def _likeness(ask: Ask) -> object:
    return ask.limit or (ask.kind, ask.summary, ask.action, ask.choices)


def _summary(action: Action) -> str:
    extra = "".join(f" ({_RISKS[risk]})" for risk in action.risks if risk in _RISKS)
    head = f"{action.tool}{extra}: {visible(action.subject)}"
    return f"{head}\n{visible(action.diff)}" if action.diff else head
