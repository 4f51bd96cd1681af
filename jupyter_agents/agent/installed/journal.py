"""Logging what an installed agent reports, as the events that our own loop logs."""

from acp import schema

from ...core.text import Json, encodable, headline, pieced
from ..calls import describe_call
from ..interface import Host
from ..prompts import OUTCOME_UNKNOWN
from .steps import Step, Update

_ENDED = ("completed", "failed")


class Journal:
    """Of one prompt."""

    def __init__(self, host: Host, root: str) -> None:
        self._host, self._root = host, root
        self._turns = host.record.state(host.id).turns
        self._steps: dict[str, Step] = {}
        self._open: set[str] = set()  # calls that are logged, and have no result yet
        self._thought: list[str] = []
        self._said: list[str] = []
        self.last_words = ""

    @property
    def has_answer(self) -> bool:
        """Whether it has said anything since its last call."""
        return bool("".join(self._said).strip())

    def hear(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._said.append(text)
                self._host.text(encodable(text))
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._thought.append(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                step = self.step(update)
                # A pending call's arguments may still be on their way.
                if step.status != "pending":
                    self.log_call(step)
                if step.status in _ENDED:
                    self._log_result(step)

    def step(self, update: Update) -> Step:
        id = encodable(update.tool_call_id)
        known = self._steps.get(id)
        if known is None or (known.logged and id not in self._open and update.status == "pending"):
            known = self._steps[id] = Step(id, self._root)
        known.absorb(update)
        return known

    def log_call(self, step: Step) -> None:
        if not step.logged:
            starts_turn, call = not self._open, step.as_call()
            step.logged = True
            self._open.add(step.id)
            self._turns += starts_turn
            self._log_reply([call], "tool_use", describe_call(call))
            if starts_turn:
                self._host.begin_turn()

    def finish(self, stop_reason: str) -> None:
        """Words said before its last calls stand as the answer, if none followed them."""
        if stop_reason == "end_turn" and not self.has_answer:
            self._said = [self.last_words]
        for id in list(self._open):
            self._log_result(self._steps[id])
        self._turns += 1
        self._log_reply([], stop_reason, "Finishing")

    def break_off(self) -> None:
        if self.has_answer:
            self._log_reply([], "interrupted", "")

    def _log_reply(self, calls: list[Json], stop_reason: str, activity: str) -> None:
        thought, said = (
            text if text.strip() else "" for text in map(pieced, (self._thought, self._said))
        )
        self._thought, self._said, self.last_words = [], [], said or self.last_words
        blocks: list[Json] = [{"type": "thinking", "thinking": thought}] if thought else []
        blocks += [{"type": "text", "text": said}] if said else []
        reply = {"content": blocks + calls, "stop_reason": stop_reason}
        host = self._host
        host.record.append(host.id, "reply", reply, turns=self._turns, activity=activity)
        host.end_text()

    def _log_result(self, step: Step) -> None:
        if step.id in self._open:
            self._open.remove(step.id)
            self._host.record.append(self._host.id, "result", step.as_result(), activity="Thinking")


def close_cut_calls(host: Host) -> None:
    """Give a result to each call that was under way when the agent last stopped."""
    cut: dict[str, Json] = {}
    for event in host.record.events([host.id], kinds=["reply", "result"]):
        if event.kind == "reply":
            cut |= {b["id"]: b for b in event.data["content"] if b["type"] == "tool_use"}
        else:
            cut.pop(event.data["call"], None)
    for id, call in cut.items():
        named = {"call": id, "tool": call["name"], "subject": None}
        outcome = {"content": OUTCOME_UNKNOWN, "display": {"unknown_outcome": True}}
        marks = {"unknown_outcome": headline(describe_call(call), 200)}
        host.record.append(host.id, "result", named | outcome | {"is_error": True}, details=marks)
