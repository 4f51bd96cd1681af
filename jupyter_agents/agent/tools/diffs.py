"""The diff that a person approves."""

from collections import Counter
from difflib import Match, SequenceMatcher
from itertools import accumulate

_CONTEXT = 3


class _Matcher(SequenceMatcher[str]):
    """Gives a longer diff where the shortest would take quadratic time to find."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        counts = Counter(new)
        common = max(200, len(new) // 100 + 1)  # difflib passes over lines more frequent than this
        self._costs = [0, *accumulate(1 + counts[line] * (counts[line] <= common) for line in old)]
        self._budget = 3_000_000

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        cost = self._costs[ahi or 0] - self._costs[alo]
        if cost > self._budget:
            return Match(alo, blo, 0)
        self._budget -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified_diff(path: str, before: bytes | None, after: bytes) -> str:
    old, new = _lines(before or b""), _lines(after)
    head = max(0, _shared(old, new) - _CONTEXT)
    tail = max(0, _shared(old[head:][::-1], new[head:][::-1]) - 2 * _CONTEXT)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    diff = [f"--- {'/dev/null' if before is None else 'a/' + path}\n+++ b/{path}\n"]
    for hunk in _Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        diff.append(f"@@ -{_range(head + a, a_end - a)} +{_range(head + b, b_end - b)} @@\n")
        for kind, a, a_end, b, b_end in hunk:
            diff += [(" " if kind == "equal" else "-") + line for line in old[a:a_end]]
            diff += [] if kind == "equal" else ["+" + line for line in new[b:b_end]]
    return "".join(diff)


def _lines(content: bytes) -> list[str]:
    *lines, rest = content.decode(errors="backslashreplace").split("\n")
    unended = [f"{rest}\n\\ No newline at end of file\n"] if rest else []
    return [line + "\n" for line in lines] + unended


def _shared(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _range(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"
