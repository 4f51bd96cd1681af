"""An agent's conversation, folded from its events the same way live and after a restart."""

from collections.abc import Sequence
from typing import Any

from ..core.text import Json
from ..store.record import Record
from .inbox import Inbox
from .model import Conversation
from .model.conversation import without_blanks
from .prompts import framed

_KINDS = ("prompt", "message", "reply", "decision", "result", "compacted")


def text_of(content: str | Sequence[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in content if block["type"] == "text")


class Transcript:
    conversation: Conversation

    def __init__(self, record: Record, id: str, model: str, effort: str | None) -> None:
        self._record, self._id, self._model, self._effort = record, id, model, effort
        self._inbox = Inbox(record, id)
        self._prompt: Json = {}
        self._results: list[Json] = []
        self.opening = ""
        self.open_calls: dict[str, Json] = {}
        self.unusable_calls: set[str] = set()
        self.begun: dict[str, str] = {}  # open calls that may have had effects: their subjects
        self.stop_reason: str | None = None  # of the last reply, unless a message followed it
        self.answer = ""
        self.replies = 0  # since the conversation last began anew
        self._continuing = False
        for event in record.events([id], kinds=_KINDS):
            self._apply(event.kind, event.data)

    def add(self, kind: str, data: Json, **changes: Any) -> None:
        self._record.append(self._id, kind, data, **changes)
        self._apply(kind, data)

    def begin(self, system: str, tools: Sequence[Json], opening: str) -> None:
        # Stored, because thinking blocks are bound to them even across an upgrade.
        with self._record.transaction():
            self.add("prompt", {"digest": self._record.share({"system": system, "tools": tools})})
            self.add("message", {"text": opening, "source": "brief"}, activity="Thinking")

    def take_mail(self) -> None:
        for letter in self._inbox.deliver():
            self._apply("message", letter.data)

    def _apply(self, kind: str, data: Json) -> None:
        match kind:
            case "prompt":
                self._prompt = self._record.shared(data["digest"])
                self._start_anew()
            case "compacted":
                self._start_anew()
                self._say(f"{self.opening}\n\n{data['text']}")
            case "message":
                self.opening = self.opening or data["text"]
                self._continuing = data.get("continues", False)
                self._say(framed(data))
            case "reply":
                self._hear(data)
            case "decision" if data["verdict"] == "allow" and data["kind"] != "read":
                self.begun[data["call"]] = data["subject"]
            case "result":
                self._answer_call(data)

    def _start_anew(self) -> None:
        system, tools = self._prompt["system"], self._prompt["tools"]
        self.conversation = Conversation(self._model, system, tools, self._effort)
        self.replies = 0

    def _say(self, text: str) -> None:
        self.conversation.append("user", [{"type": "text", "text": text}])
        self.stop_reason = None

    def _hear(self, reply: Json) -> None:
        if blocks := without_blanks(reply["content"]):  # the API refuses an empty reply too
            self.conversation.append("assistant", blocks)
        continued = self._continuing or self.stop_reason == "pause_turn"
        self.answer = (self.answer if continued else "") + text_of(blocks)
        self._continuing = False
        self.open_calls = {b["id"]: b for b in blocks if b["type"] == "tool_use"}
        self.unusable_calls = set(reply.get("unusable", ()))
        self.stop_reason = reply["stop_reason"]
        self.replies += 1

    def _answer_call(self, result: Json) -> None:
        block = {"type": "tool_result", "tool_use_id": result["call"], "content": result["content"]}
        self._results.append(block | {"is_error": True} if result["is_error"] else block)
        del self.open_calls[result["call"]]
        self.begun.pop(result["call"], None)
        if not self.open_calls:
            self.conversation.append("user", self._results)
            self._results, self.stop_reason = [], None
