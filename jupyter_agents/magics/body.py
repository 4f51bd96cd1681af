"""A cell's body as briefs."""

import re
from collections.abc import Iterator

from ..core.text import Json

_PART = re.compile(r"(goal|sub[_ -]?tasks|done[_ -]when|outcome)\s*:[ \t]*(.*)", re.IGNORECASE)
_PARTS = {"g": "goal", "s": "sub_tasks", "d": "done_when", "o": "outcome"}
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_FENCE = re.compile(r"\s*(```|~~~)")


def briefs(body: str) -> list[Json]:
    """A line of --- starts another. Nothing inside a code fence is special."""
    found: list[dict[str, list[str]]] = [{"outcome": []}]
    part = "outcome"
    for line, fenced in _lines(body):
        if not fenced and line.strip() == "---":
            found.append({"outcome": []})
            part = "outcome"
            continue
        if not fenced and (heading := _PART.fullmatch(line)):
            part, line = _PARTS[heading[1][0].lower()], heading[2]
        elif part != "outcome" and _returns_to_outcome(found[-1], part, line):
            part = "outcome"
        found[-1].setdefault(part, []).append(line)
    filled = [parts for parts in found if any(line.strip() for p in parts.values() for line in p)]
    return [_brief(parts) for parts in filled or found[:1]]


def _returns_to_outcome(parts: dict[str, list[str]], part: str, line: str) -> bool:
    """Where a part comes first, the outcome is the first plain line after that part's own text."""
    plain = line[:1].strip() and not _BULLET.match(line)
    return bool(plain and "".join(parts[part]).strip() and not "".join(parts["outcome"]).strip())


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    fenced = False
    for line in re.split(r"\r?\n", body):
        fence = bool(_FENCE.match(line))
        yield line, fenced or fence
        fenced ^= fence


def _brief(parts: dict[str, list[str]]) -> Json:
    brief: Json = {part: "\n".join(lines).strip() for part, lines in parts.items()}
    if lines := [line for line in parts.get("sub_tasks", ()) if line.strip()]:
        bulleted, steps = any(_BULLET.match(line) for line in lines), []
        for line in lines:
            if bullet := _BULLET.match(line):
                steps.append(line[bullet.end() :].strip())
            elif bulleted and steps:
                steps[-1] += f" {line.strip()}"
            else:
                steps.append(line.strip())
        brief["sub_tasks"] = steps
    return brief
