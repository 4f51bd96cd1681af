"""What a script is made of, and what it can see of a request."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import unknown
from ..core.text import Json
from .contract import blocks, texts

HTTP_FAULTS = {
    "400": 400, "401": 401, "403": 403, "404": 404, "413": 413, "429": 429, "500": 500,
    "503": 503, "529": 529, "spend_limit": 429, "no_credit": 400,
}  # fmt: skip
STREAM_FAULTS = ("error_event", "cut", "end", "stall")
FAULTS = (*HTTP_FAULTS, *STREAM_FAULTS, "drop")


def call(name: str, /, **arguments: Any) -> Json:
    """A call of a tool, for a `Turn`."""
    return {"type": "tool_use", "name": name, "input": arguments}


def broken_call(name: str, text: str) -> Json:
    """A call whose input is `text` as it stands, which need not be JSON."""
    return {"type": "tool_use", "name": name, "input": text}


class Turn:
    """One reply: thinking, then text, then tool calls or any other content blocks.

    Each of `faults` spoils one attempt. The stream opens after `delay` seconds, and its content
    comes once `hold` is set. Text comes in `deltas` pieces, `gap` seconds apart.
    """

    def __init__(
        self,
        text: str = "",
        *calls: Json,
        thinking: str | None = None,
        faults: Iterable[str | int] = (),
        delay: float | None = None,
        gap: float = 0.0,
        deltas: int = 3,
        stop_reason: str | None = None,
        output_tokens: int | None = None,
        hold: threading.Event | None = None,
    ) -> None:
        if not isinstance(text, str):
            raise TypeError('A turn starts with its text: write Turn("", call(...)).')
        self.text, self.calls, self.thinking = text, calls, thinking
        self.delay, self.gap, self.deltas, self.hold = delay, gap, max(deltas, 1), hold
        self.stop_reason, self.output_tokens = stop_reason, output_tokens
        self.faults = [str(fault) for fault in faults]
        for fault in self.faults:
            if fault not in FAULTS:
                raise ValueError(unknown("fault", fault, FAULTS))


@dataclass
class Request:
    """One request to the server. `status`, `fault` and `usage` tell how it was answered."""

    body: Json = field(repr=False)
    time: float
    opening: str = field(init=False)  # the text of the first user message
    turn: int = field(init=False)  # how many replies the conversation holds
    attempt: int = 0  # how often this turn was asked for before
    status: int | None = None
    fault: str | None = None
    usage: Json | None = None

    def __post_init__(self) -> None:
        messages = self.body["messages"]
        self.opening = "\n".join(texts(messages[0]["content"]))
        self.turn = sum(message["role"] == "assistant" for message in messages)

    @property
    def results(self) -> list[str]:
        """The text of each tool result so far."""
        return ["\n".join(texts(block.get("content"))) for block in self.blocks("tool_result")]

    @property
    def last(self) -> str:
        """All the text since the latest reply, tool results included."""
        found: list[str] = []
        for message in self.body["messages"]:
            if message["role"] == "assistant":
                found.clear()
                continue
            for block in blocks(message["content"]):
                found += texts(block.get("content") if block["type"] == "tool_result" else [block])
        return "\n".join(found)

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [tool["name"] for tool in self.body.get("tools", ())]

    def blocks(self, kind: str) -> list[Json]:
        """The conversation's content blocks of one type."""
        contents = (blocks(message["content"]) for message in self.body["messages"])
        return [block for content in contents for block in content if block["type"] == kind]


Step = Turn | str | Json | Callable[[Request], "Script"]
Script = Step | Sequence[Step]


def play(script: Script, request: Request) -> Turn:
    """The turn that a script has for a request."""
    if callable(script):
        return play(script(request), request)
    if isinstance(script, Turn):
        return script
    if isinstance(script, str):
        return Turn(script)
    if isinstance(script, dict):
        return Turn("", script)
    if script is None or request.turn >= len(script):
        return Turn("Done.")
    return play(script[request.turn], request)
