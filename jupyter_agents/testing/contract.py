"""What the Messages API accepts, and how it counts a prompt."""

import hashlib
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from ..core.text import Json

MAX_BODY = 32_000_000
MAX_BREAKPOINTS = 4
MAX_OUTPUT = 128_000
IMAGE_TOKENS = 1600


class Breach(Exception):
    """A request that the API refuses."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Part(NamedTuple):
    """One tool definition or content block, and the prompt up to and including it."""

    path: str
    role: str
    kind: str
    block: Json
    before: str  # a hash of everything earlier
    digest: str  # the same, with this block
    tokens: int  # the running total
    position: int  # in the cache's look-back, where a run of calls or results counts once


def require(holds: object, message: str, status: int = 400) -> None:
    if not holds:
        raise Breach(message, status)


def tokens(size: int) -> int:
    return (size + 3) // 4


def blocks(content: Any) -> list[Json]:
    """Content as a list of blocks; a string is shorthand for one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return list(content or [])


def texts(content: Any) -> list[str]:
    return [block["text"] for block in blocks(content) if block["type"] == "text"]


def sign(thinking: str, prefix: str) -> str:
    return hashlib.sha256(thinking.encode(errors="replace")).hexdigest()[:32] + prefix


def check(body: Json, *, paused: bool) -> list[Part]:
    """Raise the first breach in a request, or return its prompt in prefix order."""
    _check_parameters(body)
    for i, message in enumerate(body["messages"]):
        require(message["role"] in ("user", "assistant"), f"messages.{i}: unknown role")
        require(message["content"], f"messages.{i}: all messages must have non-empty content")
    prefill = "This model does not support assistant message prefill."
    require(body["messages"][-1]["role"] == "user" or paused, prefill)
    _check_tools(body)
    parts = _flatten(body)
    for part in parts:
        for text in texts([part.block, *_inner(part.block)] if part.role != "tools" else []):
            require(text.strip(), f"{part.path}: text blocks must contain non-whitespace text")
        if part.kind == "thinking":
            signed = part.block["signature"] == sign(part.block["thinking"], part.before)
            require(signed, f"{part.path}: the thinking block, or what precedes it, was changed")
        if part.kind == "tool_use":
            require(isinstance(part.block["input"], dict), f"{part.path}: input must be an object")
    _check_pairing(parts)
    marks = len(breakpoints(body, parts))
    require(marks <= MAX_BREAKPOINTS, f"At most 4 blocks may have cache_control. Found {marks}.")
    return parts


def breakpoints(body: Json, parts: list[Part]) -> list[Part]:
    marked = [part for part in parts if part.block.get("cache_control")]
    for part in marked:
        require("thinking" not in part.kind, f"{part.path}: thinking cannot have cache_control")
    if body.get("cache_control"):
        last = next(part for part in reversed(parts) if "thinking" not in part.kind)
        marked += [] if last in marked else [last]
    return marked


def _inner(block: Json) -> list[Json]:
    return blocks(block.get("content")) if block.get("type") == "tool_result" else []


def _walk(body: Json) -> Iterator[tuple[str, str, Json]]:
    for i, tool in enumerate(body.get("tools") or []):
        yield f"tools.{i}", "tools", tool
    for i, block in enumerate(blocks(body.get("system"))):
        yield f"system.{i}", "system", block
    for i, message in enumerate(body["messages"]):
        for j, block in enumerate(blocks(message["content"])):
            yield f"messages.{i}.content.{j}", message["role"], block


def _flatten(body: Json) -> list[Part]:
    parts: list[Part] = []
    before, total, position = "", 0, 0
    for path, role, block in _walk(body):
        plain = {k: v for k, v in block.items() if k != "cache_control" and v is not None}
        data = msgspec.json.encode(plain, order="sorted")
        digest = hashlib.sha256((before + role).encode() + data).hexdigest()[:32]
        images = [b["source"] for b in (block, *_inner(block)) if b.get("type") == "image"]
        pixels = sum(len(image.get("data", "")) for image in images)
        total += tokens(len(data) - pixels) + IMAGE_TOKENS * len(images)
        kind = str(block.get("type"))
        position += not (kind in ("tool_use", "tool_result") and parts and parts[-1].kind == kind)
        parts.append(Part(path, role, kind, block, before, digest, total, position))
        before = digest
    return parts


def _check_parameters(body: Json) -> None:
    limit = body["max_tokens"]
    require(type(limit) is int and 0 < limit <= MAX_OUTPUT, f"max_tokens: {limit} is not allowed")
    for name in ("temperature", "top_p", "top_k"):
        require(name not in body, f"`{name}` is deprecated for this model.")
    forced = (body.get("tool_choice") or {}).get("type") in ("any", "tool")
    require(not forced, 'tool_choice: "tool" and "any" are not supported for this model.')


def _check_tools(body: Json) -> None:
    tools = body.get("tools") or []
    for i, tool in enumerate(tools):
        require(re.fullmatch("[a-zA-Z0-9_-]{1,128}", tool["name"]), f"tools.{i}: invalid name")
        is_object = tool["input_schema"].get("type") == "object"
        require(is_object, f"tools.{i}.input_schema.type: Input should be 'object'")
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: names must be unique")


def _check_pairing(parts: list[Part]) -> None:
    """Consecutive messages of one role count as one turn, as they do in the API."""
    seen: set[str] = set()
    waiting: set[str] = set()

    def all_answered() -> None:
        require(not waiting, f"`tool_use` ids have no `tool_result` right after: {sorted(waiting)}")

    for role, turn in groupby(parts, lambda part: part.role):
        for part in turn:
            if part.kind == "tool_result":
                id = part.block["tool_use_id"]
                require(role == "user" and id in waiting, f"{part.path}: unexpected result {id}")
                waiting.remove(id)
            elif part.kind == "tool_use":
                id = part.block["id"]
                require(role == "assistant" and id not in seen, f"{part.path}: unexpected {id}")
                seen.add(id)
                waiting.add(id)
            elif role != "assistant":
                all_answered()
        if role != "assistant":
            all_answered()
    all_answered()
