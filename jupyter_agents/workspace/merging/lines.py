"""Comparing and merging text by line, in time that grows with the text and not its square."""

import io
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import count
from math import isqrt
from typing import NamedTuple

OURS, THEIRS = b"<<<<<<< project", b">>>>>>> instance"
MARKER = re.compile(rb'^( *")?%s(\\[rn]|\r?$)' % OURS, re.M)  # in a file or a notebook's cell
# Among repeated lines; past it a stretch counts as rewritten. Each such search costs its square.
_MOST_EDITS, _LEAST_EDITS = 1000, 30

Matches = tuple[list[int], list[int]]  # where the same lines are, in the old text and in the new


class Hunk(NamedTuple):
    """Lines `start` to `end` of the old text become `new_start` to `new_end` of the new."""

    start: int
    end: int
    new_start: int
    new_end: int


def split(content: bytes) -> list[bytes]:
    return io.BytesIO(content).readlines()


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """Patience diff: lines that are unique on both sides anchor the rest."""
    found, stretches = [], [Hunk(0, len(old), 0, len(new))]
    budget = 2 * _MOST_EDITS**2 + len(old) * _LEAST_EDITS
    while stretches:
        a, a_end, b, b_end = stretches.pop()
        while a < a_end and b < b_end and old[a] == new[b]:
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
        left, right = old[a:a_end], new[b:b_end]
        alike = not set(left).isdisjoint(right)
        matches = _anchors(left, right) if alike else None
        if alike and not matches:
            most = min(_MOST_EDITS, max(_LEAST_EDITS, isqrt(max(budget, 0))))
            matches, edits = _common(left, right, most)
            budget -= edits**2
        if matches:
            i = j = 0
            for x, y in zip([*matches[0], len(left)], [*matches[1], len(right)], strict=True):
                if (i != x or j != y) and left[i:x] != right[j:y]:
                    stretches.append(Hunk(a + i, a + x, b + j, b + y))
                i, j = x + 1, y + 1
        elif left or right:
            found.append(Hunk(a, a_end, b, b_end))
    return sorted(found)


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> Matches | None:
    """The longest chain of unique lines that are in the same order on both sides."""
    place = dict(zip(new, count(), strict=False))
    for line in (line for side in (old, new) for line, n in Counter(side).items() if n > 1):
        place.pop(line, None)
    found = list(map(place.get, old))
    olds = [i for i, j in enumerate(found) if j is not None]
    news = [j for j in found if j is not None]
    if news != sorted(news):
        chain = _rising(news)
        olds, news = [olds[at] for at in chain], [news[at] for at in chain]
    return (olds, news) if olds else None


def _rising(numbers: Sequence[int]) -> list[int]:
    """The positions of the longest increasing subsequence."""
    ends: list[int] = []
    lengths = []
    for number in numbers:
        lengths.append(length := bisect_left(ends, number))
        ends[length : length + 1] = [number]
    chain: list[int] = []
    for at in reversed(range(len(numbers))):
        if lengths[at] == len(ends) - len(chain) - 1:
            chain.append(at)
    return chain[::-1]


def _common(
    old: Sequence[Hashable], new: Sequence[Hashable], most: int
) -> tuple[Matches | None, int]:
    """The longest common subsequence, by Myers's algorithm, and how many edits were tried."""
    shared = set(old) & set(new)
    a = [i for i, line in enumerate(old) if line in shared]
    b = [j for j, line in enumerate(new) if line in shared]
    rounds = [{1: 0}]  # how far each diagonal got with so many edits

    def step(reach: dict[int, int], k: int) -> tuple[int, int]:
        down = reach.get(k + 1, -1) > reach.get(k - 1, -1)
        return (k + 1, reach[k + 1]) if down else (k - 1, reach[k - 1] + 1)

    for edits in range(most):
        reach = {}
        for k in range(-edits, edits + 1, 2):
            x = step(rounds[-1], k)[1]
            while x < len(a) and x - k < len(b) and old[a[x]] == new[b[x - k]]:
                x += 1
            reach[k] = x
            if x >= len(a) and x - k >= len(b):
                pairs: list[tuple[int, int]] = []
                for earlier in reversed(rounds):
                    previous, start = step(earlier, k)
                    pairs += [(a[i], b[i - k]) for i in reversed(range(start, x))]
                    k, x = previous, earlier[previous]
                pairs.reverse()
                matches = [i for i, _ in pairs], [j for _, j in pairs]
                return matches if pairs else None, edits
        rounds.append(reach)
    return None, most


def merge(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """Both sides' changes, and whether they were apart. Those that touch get conflict markers."""
    old, sides = split(base), (split(ours), split(theirs))
    changes = sorted((h, side) for side, new in enumerate(sides) for h in hunks(old, new))
    result, clean = [], True
    done, index, shift = 0, 0, [0, 0]
    while index < len(changes):
        start = end = changes[index][0].start
        starts, changed = [start + by for by in shift], set()
        while index < len(changes) and changes[index][0].start <= end:
            hunk, side = changes[index]
            end, shift[side] = max(end, hunk.end), hunk.new_end - hunk.end
            changed.add(side)
            index += 1
        mine, other = (b"".join(sides[s][starts[s] : end + shift[s]]) for s in (0, 1))
        result += old[done:start]
        done = end
        if len(changed) == 1 or mine == other:
            result.append(mine if 0 in changed else other)
        else:
            clean = False
            newline = b"\r\n" if b"\r\n" in mine + other else b"\n"
            parts = (part for part in (OURS, mine, b"=======", other, THEIRS) if part)
            result += [part if part.endswith(b"\n") else part + newline for part in parts]
    return b"".join(result + old[done:]), clean
