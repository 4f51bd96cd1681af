"""From the bytes of a stream to events, and from events to a reply."""

import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ...core.text import Json, encodable, pieced
from .conversation import encode
from .faults import Fault, from_error
from .metering import Usage

# For a reply that broke off before its count came. Both err on the high side.
CHARACTERS_PER_TOKEN = 3
THINKING_TOKENS_PER_SECOND = 200

_DATA = re.compile(rb"\ndata: ?(\{.*)")
_READ, _WRITTEN = "cache_read_input_tokens", "cache_creation_input_tokens"
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")


@dataclass(slots=True)
class Reply:
    content: list[Json]
    stop_reason: str
    broken_calls: set[str] = field(default_factory=set)  # cut or malformed; their input is {}


class Decoder:
    """Server-sent events. All those of one chunk are parsed in a single call."""

    def __init__(self) -> None:
        self._rest = [b"\n"]

    def feed(self, chunk: bytes) -> list[Json]:
        lines, newline, rest = chunk.rpartition(b"\n")
        if not newline:
            self._rest.append(rest)
            return []
        found = _DATA.findall(b"".join([*self._rest, lines]))
        self._rest = [newline, rest]
        events: list[Json] = _decode(b"[%s]" % b",".join(found))
        return events


class Draft:
    """A reply as far as it has come."""

    def __init__(self) -> None:
        self.begun: float | None = None
        self._latest = 0.0
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._counts: Json = {}
        self._stop_reason: str | None = None

    def add(self, events: list[Json]) -> str:
        """Take in events, and return the text that they add."""
        self._latest = time.monotonic()
        text: list[str] = []
        for event in events:
            kind = event["type"]
            if kind == "content_block_delta":
                delta = event["delta"]
                if delta["type"] == "text_delta":
                    text.append(delta["text"])
                    self._pieces[event["index"], "text"].append(delta["text"])
                else:
                    self._extend(event["index"], delta)
            elif kind == "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            elif kind == "message_start":
                self.begun = self._latest
                self._count(event["message"])
            elif kind == "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event)
            elif kind == "error":
                raise from_error(200, event)
        return encodable("".join(text))

    @property
    def whole(self) -> bool:
        return self._stop_reason is not None

    @property
    def cached(self) -> bool:
        return bool(self._counts.keys() & {_READ, _WRITTEN})

    def usage(self, max_tokens: int) -> Usage:
        counts = self._counts
        read = counts.get(_READ, 0)
        written = counts.get(_WRITTEN, 0)
        output = counts.get("output_tokens", 0)
        if not self.whole:
            guess = sum(len(piece) for pieces in self._pieces.values() for piece in pieces)
            guess //= CHARACTERS_PER_TOKEN
            if self.begun and any("thinking" in block["type"] for block in self._blocks.values()):
                guess += int((self._latest - self.begun) * THINKING_TOKENS_PER_SECOND)
            output = min(max(output, guess), max_tokens)
        return Usage(None, counts.get("input_tokens", 0) + read + written, output, read, written)

    def finish(self) -> Reply:
        if self._stop_reason is None:
            raise Fault("The reply broke off")
        reply = Reply(list(self._blocks.values()), self._stop_reason)
        for (index, key), pieces in self._pieces.items():
            block, text = self._blocks[index], pieced(pieces)
            if key != "partial_json":
                block[key] = (block.get(key) or "") + text
            elif text.strip():
                block["input"] = _arguments(text)
        for block in reply.content:
            if block["type"] == "tool_use":
                cut = reply.stop_reason in _CUT_SHORT and block is reply.content[-1]
                if cut or not isinstance(block.setdefault("input", {}), dict):
                    block["input"] = {}
                    reply.broken_calls.add(block["id"])
        return reply

    def _extend(self, index: int, delta: Json) -> None:
        block = self._blocks[index]
        for key, value in delta.items():
            if key == "citation":
                block["citations"] = [*(block.get("citations") or ()), value]
            elif key != "type" and isinstance(value, str):
                self._pieces[index, key].append(value)

    def _count(self, holder: Json) -> None:
        self._counts.update({k: v for k, v in (holder.get("usage") or {}).items() if v})


def _decode(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:  # it also refuses half of a surrogate pair, which is valid JSON
        return json.loads(data)


def _arguments(text: str) -> Any:
    try:
        return msgspec.json.decode(encode(_decode(text)))
    except (ValueError, RecursionError):
        return None
