"""Finding the text that an edit means, and changing no other byte."""

import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from ...core.errors import ToolError
from ...core.text import clip
from .editing import uses_crlf


class NoMatch(ToolError):
    pass


class Replaced(NamedTuple):
    content: bytes
    lines: list[int]  # where each match began
    exact: bool


class _Span(NamedTuple):
    start: int
    end: int
    new: bytes


def replace(content: bytes, old: bytes, new: bytes, *, everywhere: bool = False) -> Replaced:
    """Replace an exact match, or else whole lines that differ only in the space around them."""
    bom = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
    body = content.removeprefix(bom)
    text, old, new = (part.replace(b"\r\n", b"\n") for part in (body, old, new))
    if not old and text:
        raise ToolError("`old` is empty. Give the text to replace, or use write_file.")
    exact = [_Span(at, at + len(old), new) for at in _find(text, old, overlapping=not everywhere)]
    spans = exact or list(_loosely(text, old, new, overlapping=not everywhere))
    if not spans:
        raise NoMatch(f"`old` is not in the file. {_nearest(text, old)}")
    lines = _line_numbers(text, spans)
    if len(spans) > 1 and not everywhere:
        listed = ", ".join(map(str, lines[:20])) + ", …" * (len(lines) > 20)
        raise ToolError(
            f"`old` occurs more than once, at lines {listed}. "
            "Add the text around the one you mean, or set replace_all."
        )
    return Replaced(bom + _splice(body, spans), lines, bool(exact))


def _find(text: bytes, part: bytes, *, overlapping: bool) -> Iterator[int]:
    """Where the part begins. Overlaps only serve to show an ambiguity, so a few are enough."""

    def starts() -> Iterator[int]:
        at = text.find(part)
        while at >= 0:
            yield at
            at = text.find(part, at + (1 if overlapping else len(part) or 1))

    return islice(starts(), 21 if overlapping else None)


def _loosely(text: bytes, old: bytes, new: bytes, *, overlapping: bool) -> Iterator[_Span]:
    if not old.strip():
        return
    lines, wanted = text.split(b"\n"), old.removesuffix(b"\n").split(b"\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    bare = b"".join(b"\0" + line.strip() + b"\n" for line in lines)
    part = b"".join(b"\0" + line.strip() + b"\n" for line in wanted)
    first = seen = 0
    for at in _find(bare, part, overlapping=overlapping):
        first, seen = first + bare.count(b"\n", seen, at), at
        last = first + len(wanted)
        end = min(starts[last] - (not old.endswith(b"\n")), len(text))
        yield _Span(starts[first], end, _indented(new, wanted, lines[first:last], first + 1))


def _indented(new: bytes, wanted: list[bytes], found: list[bytes], line_number: int) -> bytes:
    """`new`, with its indentation changed as that of `old` had to be."""
    pairs = {(_indent(a), _indent(b)) for a, b in zip(wanted, found, strict=True) if a.strip()}
    if all(given == real for given, real in pairs):
        return new
    shifts = dict(pairs)
    given, real = min(pairs)
    uniform = all(a.startswith(given) and b == real + a[len(given) :] for a, b in pairs)
    one_to_one = len(shifts) == len(pairs) == len(set(shifts.values()))

    def shift(line: bytes) -> bytes:
        indent = _indent(line)
        if not line.strip():
            return line
        if one_to_one and indent in shifts:
            return shifts[indent] + line[len(indent) :]
        if uniform and indent.startswith(given) and len(set(real + indent[len(given) :])) < 2:
            return real + line[len(given) :]
        shown = _numbered(found, line_number)
        raise NoMatch(f"`old` is indented differently in the file. Copy it from here:\n{shown}")

    return b"\n".join(map(shift, new.split(b"\n")))


def _indent(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip())]


def _line_numbers(text: bytes, spans: list[_Span]) -> list[int]:
    starts = [0, *(span.start for span in spans)]
    between = (text.count(b"\n", a, b) for a, b in pairwise(starts))
    return [1 + count for count in accumulate(between)]


def _splice(body: bytes, spans: list[_Span]) -> bytes:
    """Apply spans whose positions count each CRLF as one byte."""
    pairs = [found.start() - n for n, found in enumerate(re.finditer(rb"\r\n", body))]
    usual = uses_crlf(body)
    pieces, done = [], 0
    for start, end, new in spans:
        start, end = start + bisect_left(pairs, start), end + bisect_left(pairs, end)
        crlf = uses_crlf(body[start:end]) if b"\n" in body[start:end] else usual
        pieces += [body[done:start], new.replace(b"\n", b"\r\n") if crlf else new]
        done = end
    return b"".join([*pieces, body[done:]])


def _nearest(text: bytes, old: bytes) -> str:
    if b"\r" in text and b"\n" not in text and b"\n" in old:
        return "Its lines end in a carriage return alone. Edit within one line at a time."
    lines, wanted = text.split(b"\n"), old.split(b"\n")
    anchor = max(wanted, key=lambda line: len(line.strip()))
    words = set(re.findall(rb"\w+", anchor[:200]))
    bare = [line.strip()[:200] for line in lines[:200_000]]
    # Only the likeliest lines get the slow comparison.
    likely = sorted(bare, key=lambda line: -len(words.intersection(re.findall(rb"\w+", line))))
    close = get_close_matches(anchor.strip()[:200], likely[:200], n=1, cutoff=0.4)
    if not close:
        return "Nothing is like it. Read the file again."
    first = max(0, bare.index(close[0]) - wanted.index(anchor) - 1)
    return f"The nearest text:\n{_numbered(lines[first : first + len(wanted) + 2], first + 1)}"


def _numbered(lines: list[bytes], first: int) -> str:
    shown = (f"{n}\t{line.decode(errors='replace')}" for n, line in enumerate(lines, first))
    return clip("\n".join(shown), 4_000)
