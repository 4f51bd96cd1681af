"""Searching files for a regular expression.

Git only draws up a shortlist. Every line that a model sees is read here, by the same rules as
any other read, and matched under a time limit.
"""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO

from ...core.errors import ToolError
from ...core.text import is_binary
from ..base import Found, Location
from . import files
from .listing import SECONDS, Lister

if TYPE_CHECKING:
    from regex import Match, Pattern

_CHUNK = 1 << 20
_WIDTH = 240
_MAX_PATTERN = 2_000
_MAX_REPEATS = 200_000
_ANCHORS = {r"\A": "^", r"\Z": "$", r"\z": "$"}
_GIL_SECONDS = 0.005
_SEES_LINE_ENDS = re.compile(r"\[\^|\[:|\(\?[^:]|\\[^\WwdbBt]")


def search(lister: Lister, pattern: str, ignore_case: bool, limit: int) -> Found:
    compiled = _compile(pattern, ignore_case)
    lines: list[str] = []
    try:
        for name in lister.files(_grep_arguments(pattern, ignore_case)):
            try:
                lines += islice(_matches(lister, name, compiled), limit + 1 - len(lines))
            except TimeoutError:
                raise
            except (OSError, ToolError):  # it is gone, or is no plain file
                continue
            if len(lines) > limit:
                break
    except TimeoutError:
        raise ToolError(
            f"The search took over {SECONDS:.0f} seconds. Simplify the pattern or narrow the path."
        ) from None
    return Found(lines[:limit], more=len(lines) > limit)


def _compile(pattern: str, ignore_case: bool) -> "Pattern[str]":
    import regex

    # The compiler unrolls counted repeats, and nested ones multiply.
    repeats = math.prod(int(count[:9]) or 1 for count in re.findall(r"\{\s*(\d+)", pattern))
    if len(pattern) > _MAX_PATTERN or repeats > _MAX_REPEATS:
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
    pattern = re.sub(r"\\.", lambda found: _ANCHORS.get(found[0], found[0]), pattern)
    looks_around = re.search(r"\(\?<?!", pattern)
    if looks_around and re.search(r"\[\^|\\[sWDrn]", pattern):
        return []  # git would let it see the line ends, and so miss files
    if "^" in pattern.replace("[^", ""):
        pattern = f"(?:{pattern})|^\ufeff"
    if re.search(r"\\[wWbBdDsS]|\[:", pattern):
        pattern = "(*UCP)" + pattern
    if "$" in pattern or looks_around:
        pattern = "(*ANYCRLF)" + pattern
    return [*["-i"] * ignore_case, "-P", "-e", pattern]


def _matches(lister: Lister, name: str, pattern: "Pattern[str]") -> Iterator[str]:
    if not (location := _searchable(lister, name)):
        return
    can_skim = not _SEES_LINE_ENDS.search(pattern.pattern)
    with files.open_file(lister.paths.root, location) as file:
        first = 1
        for text in _chunks(file):
            lister.seconds_left()
            if not can_skim or _find(lister, pattern, text):
                for number, line in enumerate(text.removesuffix("\n").split("\n"), first):
                    if hit := _find(lister, pattern, line):
                        yield f"{name}:{number}:{_around(line, hit.start())}"
            first += text.count("\n")


def _chunks(file: BinaryIO) -> Iterator[str]:
    """A text file in runs of whole lines. A line of many megabytes comes in parts."""
    data = file.read(_CHUNK)
    if is_binary(data):
        return
    while data:
        more = file.read(_CHUNK)
        end = (data.rfind(b"\n") + 1 if more else 0) or len(data)
        yield data[:end].decode("utf-8-sig", "replace").replace("\r\n", "\n")
        data = data[end:] + more


def _find(lister: Lister, pattern: "Pattern[str]", text: str) -> "Match[str] | None":
    # Beside a busy cell, giving up the GIL costs milliseconds. Only a slow match is worth that.
    try:
        return pattern.search(text, timeout=_GIL_SECONDS, concurrent=False)
    except TimeoutError:
        return pattern.search(text, timeout=lister.seconds_left(), concurrent=True)


def _searchable(lister: Lister, name: str) -> Location | None:
    location = lister.paths.resolve(name)
    # Consent to search a folder outside the project does not reach where its links lead.
    if location.secret or (location.outside and not (lister.top.outside and location.real == name)):
        return None
    return location if all(map(lister.may_read, {name, location.path})) else None


def _around(line: str, position: int) -> str:
    if len(line) <= _WIDTH:
        return line
    start = max(0, position - _WIDTH // 3)
    return "…" * (start > 0) + line[start : start + _WIDTH] + "…" * (start + _WIDTH < len(line))
