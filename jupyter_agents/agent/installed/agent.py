"""An installed agent behind the interface of our own loop."""

import asyncio
import os
import time
from collections.abc import Coroutine, Sequence
from typing import Any, Protocol, TypeVar

from acp import schema

from ...core.errors import InstanceFailed, ToolError
from ...core.state import Event
from ...core.text import Json, clip, headline
from ...workspace.commands.shell import Process
from .. import history, prompts
from ..inbox import Inbox
from ..interface import KEPT, Host
from ..transcript import text_of
from . import usage, wording
from .approvals import actions_of
from .catalog import profile_of
from .journal import Journal, close_cut_calls
from .link import Link
from .sessions import Session, open_session

T = TypeVar("T")

START_SECONDS = 120
SILENCE_SECONDS = 900
MAX_NUDGES = 4  # prompts of ours in a row, after denials or a missing report
_LOOK_SECONDS = 0.25
_RECAP_CHARACTERS = 60_000
_STOPS = {
    "refusal": "refused to go on",
    "max_tokens": "reached its own token limit",
    "max_turn_requests": "reached its own limit of requests",
    "cancelled": "cancelled its own work",
}


class Payer(Host, Protocol):
    """A host for an agent that calls its model itself."""

    def check_time(self) -> None:
        """Raise if the agent has run past its time limit."""

    async def afford(self) -> None:
        """Return once no spend limit is used up; else raise."""

    def charge(self, used: Json, totals: Json) -> None: ...


class InstalledAgent:
    def __init__(self, host: Payer, process: Process, folder: os.PathLike[str]) -> None:
        agent = host.brief.agent or ()
        self._host, self._folder = host, os.path.realpath(folder)
        self._name = os.path.basename(agent[0])
        self._link = Link(self._name, profile_of(agent).login, process, self._handle)
        self._inbox = Inbox(host.record, host.id)
        self._session: Session | None = None
        self._journal: Journal | None = None  # while a prompt is under way
        self._totals: Json = {}
        self._denials: list[str] = []
        self._asking: set[asyncio.Task[Json]] = set()
        self._one_question = asyncio.Lock()
        self._heard = time.monotonic()
        self._nudges = 0

    async def run(self) -> str:
        if self._session is None:
            await self._open()
        while True:
            if self._inbox.deliver():
                self._nudges = 0
            last = self._events("message", "reply")[-1]
            if last.data.get("stop_reason") == "end_turn":
                return text_of(last.data["content"])
            await self._prompt()

    async def close(self) -> None:
        await self._link.close()

    def _events(self, *kinds: str) -> list[Event]:
        return self._host.record.events([self._host.id], kinds=kinds)

    def _say(self, text: str) -> None:
        self._host.record.append(self._host.id, "message", {"text": text, "source": "engine"})

    async def _open(self) -> None:
        host = self._host
        host.waiting(f"Starting {self._name}")
        known = [event.data for event in self._events("session")]
        # A session stays with the folder that it began in, which may now be another instance's.
        earlier = known[-1]["session"] if known and known[-1]["folder"] == self._folder else None
        opening = open_session(self._link, self._folder, earlier, host.brief.model)
        hung = "did not answer as an Agent Client Protocol agent within"
        session = self._session = await self._watch(opening, START_SECONDS, hung)
        if session.remembers:
            reports = [e.data for e in self._events("usage") if e.seq > self._session_start]
            self._totals = reports[-1]["totals"] if reports else {}
        sandboxed = not host.workspace.unsandboxed
        held = wording.guarantees(self._name, sandboxed=sandboxed, resumes=session.resumable)
        said = {"session": session.id, "folder": self._folder, "new": not session.remembers}
        host.record.append(
            host.id, "session", said, model=session.model, details={"guarantees": held}
        )
        close_cut_calls(host)
        last = self._events("message", "reply")[-1]
        if last.kind == "reply" and last.data["stop_reason"] != "end_turn":
            self._say(wording.INTERRUPTED)

    @property
    def _session_start(self) -> int:
        return max(event.seq for event in self._events("session") if event.data["new"])

    def _next_prompt(self) -> str:
        """The messages that it has not answered, after the story so far if that is new to it."""
        events = self._events(*history.KINDS)
        answered = max((i + 1 for i, e in enumerate(events) if e.kind == "reply"), default=0)
        parts = [prompts.framed(e.data) for e in events[answered:] if e.kind == "message"]
        if answered and events[answered - 1].seq < self._session_start:
            story = "\n\n".join(history.messages(events[1:answered], each=1_000))
            parts.insert(0, wording.recap(events[0].data["text"], clip(story, _RECAP_CHARACTERS)))
        text = "\n\n".join(parts)
        return f"Your task: {text}" if text.lstrip().startswith("/") else text  # not a command

    async def _prompt(self) -> None:
        host, session = self._host, self._session
        assert session
        await host.afford()
        host.begin_turn()
        host.waiting("")
        began, self._denials = host.record.rev, []
        blocks = [{"type": "text", "text": self._next_prompt()}]
        given = {"sessionId": session.id, "prompt": blocks}
        journal = self._journal = Journal(host, self._folder)
        try:
            asking = self._link.request("session/prompt", given, schema.PromptResponse)
            response = await self._watch(asking, SILENCE_SECONDS, "hung: it sent nothing for")
        except BaseException:
            journal.break_off()
            await self._link.interrupt(session.id)
            raise
        finally:
            self._journal = None
            for question in self._asking:
                question.cancel()
        # Some agents give up their turn at a denial, and the protocol cannot carry a note.
        gave_up = response.stop_reason == "cancelled" and bool(self._denials)
        if response.stop_reason != "end_turn" and not gave_up:
            journal.finish(response.stop_reason)
            raise InstanceFailed(f"{self._name} {_STOPS[response.stop_reason]}. {KEPT}")
        answers = host.record.events([host.id], after=began, kinds=["answer"])
        self._conclude(journal, answers, gave_up)

    def _conclude(self, journal: Journal, answers: Sequence[Event], gave_up: bool) -> None:
        noted = any(answer.data["text"] and not answer.data["approved"] for answer in answers)
        if self._denials and (noted or gave_up or not journal.has_answer):
            nudge = wording.after_denials(self._denials)
        elif not (journal.has_answer or journal.last_words):
            nudge = prompts.NO_ANSWER
        else:
            return journal.finish("end_turn")
        self._nudges += 1
        if self._nudges > MAX_NUDGES and journal.has_answer:
            return journal.finish("end_turn")
        journal.finish("pause_turn")
        if self._nudges > MAX_NUDGES:
            raise InstanceFailed(f"{self._name} keeps ending without a report. {KEPT}")
        return self._say(nudge)

    async def _watch(self, work: Coroutine[Any, Any, T], patience: float, hung: str) -> T:
        """Time spent waiting for a person counts against no limit."""
        task, self._heard = asyncio.create_task(work), time.monotonic()
        try:
            while True:
                await asyncio.wait([task], timeout=_LOOK_SECONDS)
                if self._link.failure:
                    raise self._link.failure
                if task.done():
                    return task.result()
                if not self._asking:
                    self._host.check_time()
                    if time.monotonic() - self._heard > patience:
                        raise await self._link.fault(f"{hung} {patience:g} seconds")
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _handle(self, method: str, given: Any) -> Json | None:
        if method == "session/request_permission":
            question = self._decide(schema.RequestPermissionRequest.model_validate(given))
            task = asyncio.create_task(question)
            self._asking.add(task)
            try:
                return {"outcome": await task}
            finally:
                self._asking.remove(task)
                self._heard = time.monotonic()
        if method == "session/update" and self._session:
            self._heard = time.monotonic()
            self._hear(schema.SessionNotification.model_validate(given), self._session)
        return None

    def _hear(self, news: schema.SessionNotification, session: Session) -> None:
        if news.session_id != session.id:
            return
        if isinstance(news.update, schema.UsageUpdate):
            totals = usage.totals_of(news.update)
            used, self._totals = usage.growth(self._totals, totals), self._totals | totals
            if used:
                self._host.charge(used, self._totals)
        elif self._journal:
            self._journal.hear(news.update)

    async def _decide(self, request: schema.RequestPermissionRequest) -> Json:
        """It never chooses "always", after which the agent would stop asking."""
        if not (journal := self._journal):
            return {"outcome": "cancelled"}
        host, options = self._host, {option.kind: option for option in request.options}
        step = journal.step(request.tool_call)
        journal.log_call(step)
        try:
            if "allow_once" not in options:
                raise ToolError("It can be allowed only for good, which the user does not grant.")
            actions = await actions_of(step, host.workspace)
            async with self._one_question:
                await host.afford()
                for action in actions:
                    await host.permit(step.id, action)
            chosen = options.get("allow_once")
        except ToolError as denial:
            self._denials.append(f"{headline(step.subject, 200)}: {denial}")
            chosen = options.get("reject_once")
        if chosen is None:
            return {"outcome": "cancelled"}
        return {"outcome": "selected", "optionId": chosen.option_id}
