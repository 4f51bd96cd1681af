"""The prompt cache: which part of a prompt is read, written or fresh."""

import time

from ..core.text import Json
from .contract import Part, breakpoints

LOOK_BACK = 20
LIFE_SECONDS = 300


def usage(fresh: int, read: int = 0, written: int = 0) -> Json:
    return {
        "input_tokens": fresh,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }


class Cache:
    """The prefixes, per model, that earlier requests wrote at a breakpoint."""

    def __init__(self, minimum: int) -> None:
        self._minimum = minimum
        self._expiry: dict[str, float] = {}

    def look_up(self, body: Json, parts: list[Part]) -> tuple[Json, list[str]]:
        """The input half of `usage`, and the entries to store once the response begins."""
        model, now = body["model"], time.monotonic()
        marks = [mark for mark in breakpoints(body, parts) if mark.tokens >= self._minimum]
        hits = [
            part
            for part in parts
            if self._expiry.get(model + part.digest, 0) > now
            and any(
                part.tokens <= mark.tokens and mark.position - part.position < LOOK_BACK
                for mark in marks
            )
        ][-1:]
        read = hits[0].tokens if hits else 0
        cached = marks[-1].tokens if marks else 0
        entries = [model + part.digest for part in hits + marks]
        return usage(parts[-1].tokens - cached, read, cached - read), entries

    def store(self, entries: list[str]) -> None:
        self._expiry.update(dict.fromkeys(entries, time.monotonic() + LIFE_SECONDS))
