"""Who ran, waited and spent when."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import accumulate
from time import time
from typing import TYPE_CHECKING, NamedTuple

from ..core.state import Event, State
from ..core.status import Status
from ..core.text import counted
from ..store.record import Record
from .theme import BORDER, FONT, MUTED, status_colour
from .words import duration, money

if TYPE_CHECKING:
    import pandas as pd

MAX_LANES = 40
BINS = 120
_COLOURS = {
    "queued": BORDER,
    "running": status_colour("running"),
    "waiting": "var(--jp-brand-color3, #bbdefb)",
    "needs_you": status_colour("needs_you"),
}
_SPEND = status_colour("done")
_MUTED = f"color:{MUTED}"
_PHASES = {Status.PLANNED: "queued", Status.PLANNING: "running"} | {
    status: status.value for status in (Status.QUEUED, Status.RUNNING, Status.NEEDS_YOU)
}


class Span(NamedTuple):
    id: str
    phase: str
    start: float
    end: float


class Timeline:
    """A picture in a notebook. `df` has its bars."""

    def __init__(self, record: Record, ids: Sequence[str]) -> None:
        states = record.states(ids)
        events = record.events(ids, kinds=["status", "waiting", "usage"])
        own: dict[str, list[Event]] = {state.id: [] for state in states}
        for event in events:
            own[event.id].append(event)
        self._states = states
        self._spans = {state.id: list(_spans(state, own[state.id])) for state in states}
        self._costs = [(e.time, e.data["cost"] or 0.0) for e in events if e.kind == "usage"]
        self._all = [span for spans in self._spans.values() for span in spans]
        self._start = min((span.start for span in self._all), default=0.0)
        self._length = max((span.end for span in self._all), default=0.0) - self._start or 1e-9

    @property
    def df(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self._all, columns=list(Span._fields))
        times = {
            c: pd.to_datetime(frame[c].astype(float), unit="s", utc=True) for c in ("start", "end")
        }
        return frame.assign(**times)

    def __repr__(self) -> str:
        totals = dict.fromkeys(_COLOURS, 0.0)
        for span in self._all:
            totals[span.phase] += span.end - span.start
        shares = ", ".join(f"{phase} {duration(t)}" for phase, t in totals.items() if t)
        return f"{counted(len(self._states), 'instance')} in {duration(self._length)}: {shares}"

    def _repr_html_(self) -> str:
        """Plain boxes with inline styles, which a notebook that is not trusted also shows."""
        rows = [self._lane(state) for state in self._states[:MAX_LANES]]
        if rest := len(self._states[MAX_LANES:]):
            rows.append(_row(f"and {rest:,} more", "", ""))
        running, spent = self._running(), self._spent()
        rows.append(
            _row("Running", _chart(running, _COLOURS["running"]), f"≤ {max(running):.0f}", 30)
        )
        rows.append(_row("Spent", _chart(spent, _SPEND), money(spent[-1]), 30))
        ticks = [f"<span>{duration(self._length * step / 4)}</span>" for step in range(5)]
        axis = f'<div style="display:flex;justify-content:space-between;{_MUTED}">'
        rows.append(_row("", f"{axis}{''.join(ticks)}</div>", "", 18))
        legend = " ".join(
            f'<span style="color:{colour};margin-left:10px">■</span> {phase.replace("_", " ")}'
            for phase, colour in _COLOURS.items()
        )
        rows.append(f'<div style="text-align:center;{_MUTED}">{legend}</div>')
        font = f"font-size:12px;font-family:{FONT}"
        return f'<div style="max-width:900px;{font}">{"".join(rows)}</div>'

    def _lane(self, state: State) -> str:
        bars = "".join(map(self._bar, self._spans[state.id]))
        return _row(state.name, bars, f"{state.status} · {money(state.cost)}")

    def _bar(self, span: Span) -> str:
        seconds = span.end - span.start
        place = f"left:{self._share(span.start):.2%};width:{seconds / self._length:.2%}"
        style = f"position:absolute;{place};min-width:1px;height:100%"
        title = f"{span.phase} for {duration(seconds)}"
        return f'<div title="{title}" style="{style};background:{_COLOURS[span.phase]}"></div>'

    def _share(self, moment: float) -> float:
        return min(max((moment - self._start) / self._length, 0.0), 1.0)

    def _running(self) -> list[float]:
        """How many were running in the middle of each bin."""
        changes = [0.0] * (BINS + 1)
        for span in (span for span in self._all if span.phase == "running"):
            changes[round(self._share(span.start) * BINS)] += 1
            changes[round(self._share(span.end) * BINS)] -= 1
        return list(accumulate(changes[:BINS]))

    def _spent(self) -> list[float]:
        amounts = [0.0] * BINS
        for moment, cost in self._costs:
            amounts[min(int(self._share(moment) * BINS), BINS - 1)] += cost
        return list(accumulate(amounts))


def _spans(state: State, events: Sequence[Event]) -> Iterator[Span]:
    phase: str | None = "queued"
    since = state.created
    for event in events:
        if event.kind == "status":
            new = _PHASES.get(event.data["status"])
        elif phase in ("running", "waiting"):
            new = "waiting" if event.data.get("reason") else "running"
        else:
            continue
        if new != phase:
            if phase:
                yield Span(state.id, phase, since, event.time)
            phase, since = new, event.time
    if phase:
        yield Span(state.id, phase, since, time() if state.busy else state.ended or since)


def _row(label: str, middle: str, note: str, height: int = 12) -> str:
    return (
        '<div style="display:flex;align-items:center;margin:2px 0">'
        f'<div title="{escape(label)}" style="width:170px;padding-right:8px;overflow:hidden;'
        f'text-overflow:ellipsis;white-space:nowrap">{escape(label)}</div>'
        f'<div style="position:relative;flex:1;height:{height}px">{middle}</div>'
        f'<div style="width:130px;text-align:right;white-space:nowrap;{_MUTED}">'
        f"{escape(note)}</div></div>"
    )


def _chart(values: Sequence[float], colour: str) -> str:
    top = max(values) or 1
    bars = "".join(
        f'<div style="flex:1;height:{v / top:.0%};background:{colour}"></div>' for v in values
    )
    return f'<div style="display:flex;align-items:flex-end;height:100%;opacity:0.7">{bars}</div>'
