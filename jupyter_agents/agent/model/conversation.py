"""A conversation, kept as the bytes of its next request."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import msgspec

from ...core.text import Json
from .catalog import TIERS
from .metering import Usage

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1_600
MOST_IMAGE_TOKENS = 5_000
MOST_FRAMING_TOKENS = 1_000  # the API's own preamble about tools

_CACHE = {"type": "ephemeral"}
_MARK = b',"cache_control":{"type":"ephemeral"}}'
_NOTHING = [{"type": "text", "text": "(nothing)"}]


class Conversation:
    """Append-only, as thinking blocks and the prompt cache require. Each block is encoded once."""

    def __init__(
        self, model: str, system: str, tools: Sequence[Json], effort: str | None = None
    ) -> None:
        self.model = TIERS.get(model, model)
        head: Json = {"model": self.model, "stream": True}
        if effort:
            head["output_config"] = {"effort": effort}
        if tools:
            head["tools"] = list(tools)
        if system.strip():
            head["system"] = [{"type": "text", "text": system, "cache_control": _CACHE}]
        start = encode(head)[:-1]
        self.prefix = hashlib.sha256(start).digest()  # equal for siblings that share the cache
        self.prefix_tokens = len(start) // BYTES_PER_TOKEN
        self.tokens = self.prefix_tokens  # an estimate of the next prompt
        self.most_tokens = len(start) + MOST_FRAMING_TOKENS  # a bound: no token is under a byte
        # The last message is left open, less its closing brace, for more blocks or a cache mark.
        self._pieces = [start + b',"messages":[']
        self._role: str | None = None
        self._markable = False

    def append(self, role: str, blocks: Sequence[Json]) -> None:
        blocks = without_blanks(blocks) or _NOTHING
        opening = b'{"role":"%s","content":[' % role.encode()
        joint = opening if not self._role else b"}," if role == self._role else b"}]}," + opening
        data = encode(blocks)
        self._pieces.append(joint + data[1:-2])
        self._role, self._markable = role, "thinking" not in blocks[-1]["type"]

        images = [len(image["source"].get("data", "")) for image in _images(blocks)]
        size = len(data) - sum(images)
        self.tokens += size // BYTES_PER_TOKEN + IMAGE_TOKENS * len(images)
        # Some servers count an image by its size.
        self.most_tokens += size + sum(max(MOST_IMAGE_TOKENS, n // 3) for n in images)

    def measured(self, usage: Usage) -> None:
        """Replace the guesses about the prompt so far with the server's own count."""
        if usage.input_tokens:
            self.tokens = usage.input_tokens
            # Thinking may come back in full, though only a summary of it was sent to us.
            self.most_tokens = usage.input_tokens + usage.output_tokens + MOST_FRAMING_TOKENS

    def body(self, max_tokens: int) -> bytes:
        end = b']}],"max_tokens":%d}' % max_tokens
        return b"".join([*self._pieces, _MARK if self._markable else b"}", end])


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, which the API refuses
        return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def without_blanks(blocks: Sequence[Json]) -> list[Json]:
    """The API refuses a text block of only white space, even one that it wrote itself."""
    return [
        block | {"content": without_blanks(inner)} if (inner := _inner(block)) else block
        for block in blocks
        if block["type"] != "text" or block["text"].strip()
    ]


def _inner(block: Json) -> list[Json]:
    content = block.get("content")
    return content if block["type"] == "tool_result" and isinstance(content, list) else []


def _images(blocks: Sequence[Json]) -> list[Json]:
    return [b for block in blocks for b in (block, *_inner(block)) if b["type"] == "image"]
