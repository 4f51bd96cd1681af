"""A task's instances, as its lead deals with them."""

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...agent.inbox import Inbox, post
from ...agent.prompts import quoted
from ...agent.tools import EDITS
from ...core.errors import Refused, ToolError, unknown
from ...core.state import State
from ...core.status import Status
from ...core.text import Json, counted, headline
from ..briefs import make_brief
from ..intake import enrol
from ..reading import cut
from ..starting import Start, needs_snapshot
from ..waiting import Watch

if TYPE_CHECKING:
    from .agent import AgentJob

MAX_SUMMARY = 20_000
MAX_LISTED = 100  # files or commands


class Crew:
    def __init__(self, lead: "AgentJob") -> None:
        self._lead, self._engine, self._record = lead, lead.engine, lead.record

    def member(self, id: str) -> State:
        for state in self._record.select(parent=self._lead.id, id=id.strip()):
            return state
        known = self._record.ids(parent=self._lead.id)
        raise ToolError(unknown("instance", id, known))

    def _full(self) -> str | None:
        limit = self._lead.brief.options["max_parallel"] or self._engine.settings.max_parallel
        if limit and len(self._record.busy(parent=self._lead.id)) >= limit:
            return f"You have {counted(limit, 'unfinished instance')}, the most (max_parallel)."
        return None

    def _make_room(self) -> None:
        if full := self._full():
            raise ToolError(f"Refused: {full} Await or cancel one, then try again.")

    def hire(self, call: str, given: Json) -> State:
        lead, engine = self._lead, self._engine
        for earlier in self._record.select(key=call):
            return earlier
        self._make_room()
        most = lead.brief.options["max_instances"]
        if most and len(self._record.ids(parent=lead.id)) >= most:
            raise ToolError(
                f"Refused: this task has started {most} instances, the most that it may. "
                "Message one of them, or do the rest yourself."
            )
        if lead.brief.read_only:
            given["read_only"] = True
        model = engine.settings.helper_model or lead.brief.model
        try:
            brief = make_brief(engine, default_model=model, by_model=True, **given)
        except (ValueError, TypeError) as error:
            raise ToolError(str(error)) from None
        steps = {step["id"]: step["text"] for step in lead.state.details.get("plan", ())}
        name = headline(steps.get(brief.step_id, ""), 60)
        state = enrol(engine, brief, lead.batch, parent=lead.id, key=call, name=name)
        engine.run(state, Start(engine, brief) if needs_snapshot(brief) else None)
        return state

    def note_conflict(self, id: str) -> None:
        said = {"text": "Its changes conflict with the project."}
        self._record.append(id, "note", said, details={"behind": True})

    async def instruct(self, call: str, state: State, text: str) -> None:
        if any(
            e.data.get("call") == call for e in self._record.events([state.id], kinds=["inbox"])
        ):
            return
        if not state.busy:
            self._make_room()
        commands = self._engine.commands
        try:
            if state.details.get("behind") and state.status == Status.DONE:
                await commands.resolve(state.id)
            await commands.deliver(state.id, text, "task", call=call)
        except (Refused, ValueError) as error:
            raise ToolError(str(error)) from None

    async def bring_back(self) -> None:
        """Resume the instances that were interrupted with the lead, and tell it how that went."""
        lines = []
        for state in self._record.select(parent=self._lead.id, status=Status.INTERRUPTED):
            if not (why := self._full()):
                why = (await self._engine.commands.resume([state.id]))["stopped"].get(state.id)
            lines.append(f"- {state.id}: {f'stays stopped. {why}' if why else 'came back'}")
        if lines:
            text = "You were interrupted. Your unfinished instances:\n" + "\n".join(lines)
            post(self._record, self._lead.id, text, "engine")

    def unheard(self) -> list[State]:
        """Those still at work, and those whose latest ending the lead has not seen."""
        heard = self._lead.state.details.get("heard", {})
        members = self._record.select(parent=self._lead.id)
        return [state for state in members if state.busy or heard.get(state.id) != state.ended]

    def mark_heard(self, states: Sequence[State]) -> None:
        if ended := {state.id: state.ended for state in states if not state.busy}:
            heard = self._lead.state.details.get("heard", {}) | ended
            self._record.append(self._lead.id, "heard", {"ids": [*ended]}, details={"heard": heard})

    async def hear_from(self, ids: Sequence[str], seconds: float) -> str:
        """Wait for them, unless the person writes to the lead meanwhile."""
        lead, record = self._lead, self._record
        watch, inbox, began = Watch(self._engine, ids), Inbox(record, lead.id), time.monotonic()
        shown = 0
        while watch.busy and time.monotonic() - began < seconds:
            if any(letter.data["source"] == "user" for letter in inbox.unread()):
                break
            if shown != len(watch.busy):
                shown = len(watch.busy)
                reason = f"Waiting on {counted(shown, 'instance')}"
                marks = {"awaiting": list(watch.busy)}
                record.append(
                    lead.id, "waiting", {"reason": reason}, activity=reason, details=marks
                )
            await watch.step()
        lead.idle_seconds += time.monotonic() - began
        if shown:
            record.append(lead.id, "waiting", {"reason": ""}, details={"awaiting": None})
        states = record.states(list(dict.fromkeys(ids)))
        self.mark_heard(states)
        return "\n\n".join("\n".join(self._outcome(s)) for s in states) or "You have none to await."

    def _outcome(self, state: State) -> Iterator[str]:
        yield f"id: {state.id}\nphase: {state.status}"
        if state.busy:
            yield f"It is still going ({state.activity or 'waiting to start'}). Await it again."
            return
        if state.error:
            yield f"error: {state.error}"
        files = [file.path for file in state.work.files] if state.work else []
        more = f", and {len(files) - MAX_LISTED} more" * (len(files) > MAX_LISTED)
        yield f"files written: {', '.join(files[:MAX_LISTED]) or 'none'}{more}"
        if state.work and state.work.out_of_scope:
            yield f"out of scope, never merged: {', '.join(state.work.out_of_scope[:MAX_LISTED])}"
        yield f"check_passed: {state.check_passed}"
        if not self._record.brief(state.id).check:
            yield f"commands since its last edit: {self._commands_since_edit(state) or 'none'}"
        if state.report is not None:
            summary = cut(state.report, MAX_SUMMARY, "pull_agent_instance gives more.")
            yield f"summary:\n{quoted('report', state.id, summary)}"

    def _commands_since_edit(self, state: State) -> str:
        ran: list[str] = []
        for result in (event.data for event in self._record.events([state.id], kinds=["result"])):
            if result["tool"] in EDITS and not result["is_error"]:
                ran.clear()
            elif "exit_code" in (shown := result["display"]):
                ran.append(
                    f"\n- {headline(shown['command'], 200)} (exit code {shown['exit_code']})"
                )
        return "".join(ran[-MAX_LISTED:])
