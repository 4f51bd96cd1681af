"""Searching files for a regular expression.

Git only draws up a shortlist. Every line that a model sees is read here, by the same rules as
any other read, and matched under a time limit.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ..core.errors import ToolError
from . import files
from .base import Found, Location
from .listing import SECONDS, Lister
from .paths import is_guarded

if TYPE_CHECKING:
    from regex import Pattern

_CHUNK = 1 << 20
_WIDTH = 240
_MAX_PATTERN = 2_000
_MAX_REPEATS = 100_000


def search(lister: Lister, pattern: str, ignore_case: bool, limit: int) -> Found:
    compiled = _compile(pattern, ignore_case)
    lines: list[str] = []
    try:
        for name in lister.files(_grep_arguments(pattern, ignore_case)):
            with suppress(OSError, ToolError):  # it is gone, or is no plain file
                for line in _matches(lister, name, compiled):
                    if len(lines) == limit:
                        return Found(lines, more=True)
                    lines.append(line)
            lister.seconds_left()
    except TimeoutError:
        raise ToolError(
            f"The search took over {SECONDS:.0f} seconds. Simplify the pattern or narrow the path."
        ) from None
    return Found(lines, more=False)


def _compile(pattern: str, ignore_case: bool) -> "Pattern[str]":
    import regex

    repeats = 1  # the compiler unrolls counted repeats, and nested ones multiply
    for count in re.findall(r"\)\{(\d+)", pattern):
        repeats *= max(1, int(count[:9]))
    if (
        len(pattern) > _MAX_PATTERN
        or repeats > _MAX_REPEATS // 100
        or re.search(r"\{\d{5}", pattern)
    ):
        raise ToolError("That pattern is too long or repeats too often. Use a simpler one.")
    if "\n" in pattern or "\0" in pattern:
        raise ToolError("A pattern matches within one line. Search for a single line.")
    try:
        return regex.compile(pattern, regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0))
    except (regex.error, RecursionError) as error:
        raise ToolError(
            f"Invalid regular expression: {error}. Put a backslash before a literal ( [ . * + or ?."
        ) from None


def _grep_arguments(pattern: str, ignore_case: bool) -> list[str]:
    """Arguments with which git finds every file that the pattern matches here."""
    if "^" in pattern.replace("[^", "") or "\\A" in pattern:
        pattern = f"(?:{pattern})|^\ufeff"
    if re.search(r"\\[wWbBdDsS]|\[:", pattern):
        pattern = "(*UCP)" + pattern
    if re.search(r"\$|\\Z", pattern):
        pattern = "(*ANYCRLF)" + pattern
    return [*["-i"] * ignore_case, "-P", "-e", pattern]


def _matches(lister: Lister, name: str, pattern: "Pattern[str]") -> Iterator[str]:
    if not (location := _searchable(lister, name)):
        return
    with files.open_file(lister.paths.root, location) as file:
        number = 1
        while chunk := file.read(_CHUNK) + file.readline(16 * _CHUNK):
            if number == 1 and b"\0" in chunk[:8000]:
                return
            text = chunk.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            position = 0
            while position < len(text) and (
                hit := pattern.search(
                    text, position, timeout=lister.seconds_left(), concurrent=True
                )
            ):
                start = text.rfind("\n", position, hit.start()) + 1 or position
                end = text.find("\n", hit.start()) % (len(text) + 1)
                if start == len(text):
                    break
                number += text.count("\n", position, start)
                line = text[start:end]
                if hit := pattern.search(line, timeout=lister.seconds_left(), concurrent=True):
                    yield f"{name}:{number}:{_around(line, hit.start())}"
                number, position = number + 1, end + 1
            number += text.count("\n", position)


def _searchable(lister: Lister, name: str) -> Location | None:
    if is_guarded(name) or not lister.may_read(name):
        return None
    location = lister.paths.locate(os.path.join(".", name))
    # Consent to search a folder outside the project does not reach where its links lead.
    if location.secret or (location.outside and not (lister.top.outside and location.real == name)):
        return None
    return location if location.path == name or lister.may_read(location.path) else None


def _around(line: str, position: int) -> str:
    if len(line) <= _WIDTH:
        return line
    start = max(0, position - _WIDTH // 3)
    return "…" * (start > 0) + line[start : start + _WIDTH] + "…" * (start + _WIDTH < len(line))
