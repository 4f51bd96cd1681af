"""The diff that a person approves."""

from difflib import Match, SequenceMatcher

_CONTEXT = 3


class _Matcher(SequenceMatcher[str]):
    """Gives a longer diff where the shortest would take quadratic time to find."""

    budget = 400_000

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        self.budget -= (ahi or 0) - alo
        if self.budget < 0:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified_diff(path: str, before: bytes | None, after: bytes) -> str:
    old, new = _lines(before or b""), _lines(after)
    head = max(0, _shared(old, new) - _CONTEXT)
    tail = max(0, _shared(old[head:][::-1], new[head:][::-1]) - 2 * _CONTEXT)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    diff = [f"--- {'/dev/null' if before is None else 'a/' + path}\n+++ b/{path}\n"]
    for hunk in _Matcher(None, old, new).get_grouped_opcodes(_CONTEXT):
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
