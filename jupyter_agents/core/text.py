"""Shortening and cleaning text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

Json = dict[str, Any]


def clip(text: str, limit: int, advice: str = "") -> str:
    """At most about `limit` characters: the head and the tail, and how much was cut."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    notice = f"{len(text) - head - tail:,} characters cut. {advice}".strip()
    return f"{text[:head]}\n[… {notice}]\n{text[-tail:]}"


def headline(text: str, limit: int = 80) -> str:
    """The start of a text on one line."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def visible(text: str) -> str:
    """The text with control, zero-width and direction characters spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else f"⟨U+{ord(c):04X}⟩" for c in text)


def encodable(text: str) -> str:
    """The text without lone surrogates, which neither JSON nor SQLite can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def pieced(pieces: Iterable[str]) -> str:
    """Streamed text. A surrogate pair may come in two pieces; a lone half is replaced."""
    text = "".join(pieces)
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def uncoloured(text: str) -> str:
    """The text without a terminal's escape sequences."""
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)


def is_binary(content: bytes) -> bool:
    """By git's test."""
    return b"\0" in content[:8000]


def listed(paths: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(paths) - limit:,} more" if len(paths) > limit else ""
    return encodable(", ".join(paths[:limit])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
