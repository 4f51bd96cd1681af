"""The agent loop: ask the model, run its calls, and repeat until it answers."""

from collections.abc import Sequence

from ..core.errors import InstanceFailed
from ..core.text import Json
from . import prompts
from .calls import answer_calls, describe_call
from .history import summarise
from .interface import Host
from .model import ContextFull, Meter, Model, Reply
from .tool import Tool
from .transcript import Transcript

MAX_STUMBLES = 4  # replies in a row that were cut short or empty

_COMPLETE = ("end_turn", "stop_sequence", "tool_use")
_WINDOW_FULL = "model_context_window_exceeded"
_CUT_SHORT = (
    "max_tokens",
    "server_timeout",
    "compaction",
    "schema_enforcement_failed",
    _WINDOW_FULL,
)


class Loop:
    def __init__(
        self,
        host: Host,
        model: Model,
        meter: Meter,
        transcript: Transcript,
        tools: Sequence[Tool],
        turns: int,
    ) -> None:
        self._host, self._model, self._meter = host, model, meter
        self._transcript = transcript
        self._tools = {tool.name: tool for tool in tools}
        self._turns = turns
        self._stumbles = 0

    async def run(self) -> str:
        transcript = self._transcript
        while True:
            if transcript.open_calls:
                await answer_calls(self._host, transcript, self._tools)
            transcript.take_mail()
            if transcript.stop_reason in _COMPLETE and (transcript.answer or self._stumbles > 1):
                return transcript.answer
            if transcript.stop_reason == _WINDOW_FULL:
                await self._compact()
            elif transcript.stop_reason in _COMPLETE:
                transcript.add("message", {"text": prompts.NO_ANSWER, "source": "engine"})
            elif transcript.stop_reason not in (None, "pause_turn"):
                going_on = {"text": prompts.GO_ON, "source": "engine", "continues": True}
                transcript.add("message", going_on)
            await self._take_turn()

    async def close(self) -> None:
        """The model's connections are shared, and outlive the loop."""

    async def _take_turn(self) -> None:
        self._host.begin_turn()
        try:
            conversation, host = self._transcript.conversation, self._host
            reply = await self._model.reply(conversation, self._meter, host, eager=host.eager)
        except ContextFull:
            await self._compact()
            return
        finally:
            self._host.end_text()
        calls = [block for block in reply.content if block["type"] == "tool_use"]
        heard: Json = {"content": reply.content, "stop_reason": reply.stop_reason}
        if unusable := _unusable(reply, calls):
            heard["unusable"] = unusable
        self._turns += 1
        activity = describe_call(calls[0]) if calls else "Finishing"
        self._transcript.add("reply", heard, turns=self._turns, activity=activity)
        self._judge(reply.stop_reason, bool(calls or self._transcript.answer))

    def _judge(self, stop_reason: str, said_something: bool) -> None:
        if stop_reason == "refusal":
            raise InstanceFailed("The model refused to go on. Reword the brief, or send() more.")
        if stop_reason not in (*_COMPLETE, *_CUT_SHORT, "pause_turn"):
            raise InstanceFailed(f"The model stopped for an unknown reason: {stop_reason}.")
        self._stumbles = (
            self._stumbles + 1 if stop_reason in _CUT_SHORT or not said_something else 0
        )
        if self._stumbles >= MAX_STUMBLES:
            raise InstanceFailed(
                f"{MAX_STUMBLES} replies in a row were cut short ({stop_reason}). "
                "Ask for less at once, or retry()."
            )

    async def _compact(self) -> None:
        if not self._transcript.replies:
            raise InstanceFailed(
                "The brief does not fit in the model's context window. Shorten it, or put the "
                "long parts in files or data=."
            )
        self._host.waiting("Summarising its work to make room")
        text = await summarise(self._host, self._model, self._meter, self._transcript.conversation)
        self._transcript.add("compacted", {"text": text}, activity="Thinking")


def _unusable(reply: Reply, calls: Sequence[Json]) -> list[str]:
    """A call that may be cut in half must not run, even if its half is valid JSON."""
    if reply.stop_reason == "refusal":
        return [call["id"] for call in calls]
    cut = reply.stop_reason not in (*_COMPLETE, "pause_turn")
    return [c["id"] for c in calls if c["id"] in reply.broken_calls or (cut and c is calls[-1])]
