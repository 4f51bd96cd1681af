"""A turn as a message, and a message as server-sent events."""

import json
import secrets
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..core.text import Json
from .contract import sign, tokens
from .script import Turn

INPUT_DELTAS = 4


def compose(turn: Turn, body: Json, prefix: str, usage: Json) -> Json:
    """The whole message for a turn. `prefix` is the hash that its thinking is bound to."""
    content: list[Json] = []
    if turn.thinking is not None:
        signature = sign(turn.thinking, prefix)
        content.append({"type": "thinking", "thinking": turn.thinking, "signature": signature})
    if turn.text:
        content.append({"type": "text", "text": turn.text})
    for block in turn.calls:
        is_call = block["type"] == "tool_use"
        content.append({"id": f"toolu_{secrets.token_hex(12)}", **block} if is_call else block)
    calls = any(block["type"] == "tool_use" for block in content)
    output = turn.output_tokens or sum(tokens(len(_payload(block))) for block in content)
    return {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": turn.stop_reason or ("tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        "usage": {**usage, "output_tokens": min(output, body["max_tokens"])},
    }


def encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def event(kind: str, **fields: Any) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (kind.encode(), encode({"type": kind, **fields}))


def events(message: Json, count: int, *, broken: bool) -> Iterator[bytes]:
    """A broken message ends halfway through its last block."""
    usage = message["usage"]
    opening: Json = {"content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    yield event("message_start", message=message | opening)
    yield event("ping")
    for index, block in enumerate(message["content"]):
        kind, text = block["type"], _payload(block)
        if kind == "tool_use":
            start = block | {"input": {}}
            deltas = _deltas(index, "input_json_delta", "partial_json", text, INPUT_DELTAS)
        elif kind in ("text", "thinking"):
            start = block | {key: "" for key in (kind, "signature") if key in block}
            deltas = _deltas(index, f"{kind}_delta", kind, text, count)
        else:
            start, deltas = block, ()
        yield event("content_block_start", index=index, content_block=start)
        if broken and block is message["content"][-1]:
            yield from deltas[: max(1, len(deltas) // 2)]
            return
        yield from deltas
        if kind == "thinking":
            yield from _deltas(index, "signature_delta", "signature", block["signature"], 1)
        yield event("content_block_stop", index=index)
    if not broken:
        closing = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield event("message_delta", delta=closing, usage=usage)
        yield event("message_stop")


def _payload(block: Json) -> str:
    value = block.get("input" if block["type"] == "tool_use" else block["type"], block)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@lru_cache(maxsize=64)
def _deltas(index: int, kind: str, key: str, text: str, count: int) -> tuple[bytes, ...]:
    size, count = len(text), min(count, len(text))
    pieces = (text[size * i // count : size * (i + 1) // count] for i in range(count))
    return tuple(
        event("content_block_delta", index=index, delta={"type": kind, key: piece})
        for piece in pieces
    )
