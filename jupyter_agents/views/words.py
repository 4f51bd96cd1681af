"""How statuses, money, time and names are written."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from ..core.state import State
from ..core.text import Json, headline


def status_label(status: str) -> str:
    return status.replace("_", " ")


def tally(counts: Mapping[str, int]) -> str:
    said = (f"{count:,} {status_label(status)}" for status, count in counts.items())
    return ", ".join(s if s.startswith("1 ") else s.replace("needs", "need") for s in said)


def money(dollars: float | None) -> str:
    if dollars is None:
        return "cost unknown"
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def duration(seconds: float) -> str:
    if 0 < seconds < 9.95:
        return f"{seconds:.2g}s" if seconds >= 0.01 else "0s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def is_named(state: State) -> bool:
    return state.name != headline(state.title, 60)


def labels(siblings: Sequence[State], plan: Sequence[Json] = ()) -> list[str]:
    """What each is there for: its plan step, else its outcome less the words that all open with."""
    steps = {step["id"]: step["text"] for step in plan if "text" in step}
    titles = [state.title.split() for state in siblings]
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, zip(*titles, strict=False))))
    if any(len(words) == shared for words in titles):
        shared = 0
    return [
        steps.get(state.details.get("step_id"))
        or ("… " if shared else "") + " ".join(words[shared:])
        for state, words in zip(siblings, titles, strict=True)
    ]
