"""Choosing the best of several attempts."""

import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..core.errors import Refused
from ..core.status import Status
from ..core.text import headline, uncoloured
from ..engine.briefs import flag

if TYPE_CHECKING:
    from .group import Group
    from .instance import Instance

# Not the digits in a name (`f1`), a version (`1.2.3`) or a warning's place (`bench.py:12:`).
_NUMBER = re.compile(
    r"(?<![\w.])(?<!\.py:)[-+]?(?>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)"
    r"(?:e[-+]?\d+)?+(?!\.\d)|(?<![\w.])[-+]?(?:nan|inf)\b",
    re.IGNORECASE,
)


class _NoScore(Exception):
    pass


def best(
    group: "Group", by: str | Callable[["Instance"], Any], *, minimize: bool = False
) -> "Instance":
    """The finished instance with the highest score, or the lowest; the first of equals."""
    if not (callable(by) or (isinstance(by, str) and by.strip())):
        raise TypeError("best() takes a command, the name of a column, or a function.")
    minimize = flag("minimize", minimize)
    table = group.wait().df
    column = table[by].tolist() if isinstance(by, str) and by in table.columns else None
    scores: list[float | None] = []
    reasons = []
    # One at a time, so that timings do not disturb each other.
    for at, instance in enumerate(group):
        try:
            if instance.status not in (Status.DONE, Status.MERGED):
                raise _NoScore(f"it is {instance.status}")
            scores.append(_number(column[at] if column else _measure(instance, by)))
        except _NoScore as reason:
            scores.append(None)
            reasons.append(f"{instance.name}: {reason}")
    if column is None:
        theirs = "score" in table.columns and "score" not in group._added
        group.add_column(
            "instance_score" if theirs else "score",
            [math.nan if score is None else score for score in scores],
        )
    ranked = [(s if minimize else -s, at) for at, s in enumerate(scores) if s is not None]
    if not ranked:
        raise Refused(
            "No instance has a score. Give a column of numbers, a function that returns one, or a "
            "command that prints one last.\n" + "\n".join(reasons[:5])
        )
    winner: Instance = group[min(ranked)[1]]
    return winner


def _measure(instance: "Instance", by: str | Callable[["Instance"], Any]) -> Any:
    if callable(by):
        return by(instance)
    done = instance.run(by)
    if done.exit_code != 0:
        raise _NoScore(f"the command failed ({done.ending}): {headline(done.output[-200:], 200)}")
    return last_number(done.output)


def last_number(output: str) -> float | None:
    numbers = _NUMBER.findall(uncoloured(output))
    return float(numbers[-1].replace(",", "")) if numbers else None


def _number(value: Any) -> float:
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    try:
        if not math.isnan(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise _NoScore(f"its score is {headline(repr(value))}, not a number")
