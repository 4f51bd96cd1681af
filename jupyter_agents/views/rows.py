"""States and requests as the browser gets them. labextension/src/types.ts has the same shapes."""

import re
from collections.abc import Collection, Sequence

from msgspec import to_builtins

from ..agent.permissions import grant_for
from ..core.filters import pr_state
from ..core.requests import Ask
from ..core.state import State
from ..core.text import Json, headline
from ..store.database import AMONG, encode
from ..store.record import Record
from .words import is_named, labels

REQUESTS_SHOWN = 20
# SQL for an agent with finished work that is neither merged nor discarded.
AWAITS_REVIEW = """(status IN ('done', 'needs_review') AND json_array_length(work, '$.files') > 0
    AND json_extract(work, '$.isolation') != 'shared')"""

_MARKUP = re.compile(r"`|\*\*|^#+ ", re.MULTILINE)
_PLAIN = (
    *("id", "kind", "title", "status", "parent", "model", "role", "agent", "team"),
    *("scripted", "created", "started", "ended", "cost", "check_passed", "rev"),
)


def row(state: State) -> Json:
    """What a line in a list needs: small, whatever the instance did."""
    files = state.work.files if state.work else ()
    pull = state.details.get("pr")
    return {name: getattr(state, name) for name in _PLAIN} | {
        **_naming(state, state.title),
        "activity": headline(state.activity, 200),
        "gist": headline(state.error or _MARKUP.sub("", (state.report or "")[:2000]), 200),
        "changed": len(files),
        "added": sum(file.added for file in files),
        "removed": sum(file.removed for file in files),
        "isolation": state.work and state.work.isolation,
        "reused": bool(state.details.get("reused")),
        "pr": pull and {"url": pull["url"], "state": pr_state(state)},
    }


def sibling_rows(states: Sequence[State], plan: Sequence[Json] = ()) -> list[Json]:
    named = zip(states, labels(states, plan), strict=True)
    return [
        row(state) | _naming(state, label) | {"step": state.details.get("step_id")}
        for state, label in named
    ]


def members_of(record: Record, state: State) -> list[State]:
    """A task's or a run's instances. A planner that a given plan left idle is not shown."""
    members = record.select(parent=state.id) if state.kind != "instance" else []
    return [each for each in members if each.started or each.busy or each.role != "planner"]


def total_cost(states: Sequence[State]) -> float | None:
    costs = [state.cost for state in states]
    return None if None in costs else sum(filter(None, costs))


def _naming(state: State, label: str) -> Json:
    """One that was given no name has the start of its outcome for one; that is not said twice."""
    if is_named(state):
        return {"name": state.name, "label": "" if label == state.name else label}
    return {"name": label, "label": ""}


def requests_of(record: Record, ids: Collection[str] | None) -> Json:
    shown, waiting = oldest_requests(record, ids)
    names = record.column("name", id=[ask.instance for ask in shown])
    return {"requests": [_request(ask, names[ask.instance]) for ask in shown], "waiting": waiting}


def oldest_requests(record: Record, ids: Collection[str] | None) -> tuple[list[Ask], int]:
    """Open ones of these agents and their instances (None: everyone), and how many there are.

    Only these are read: each can hold a diff, and every card asks whenever its agent moves.
    """
    whose = f"AND instance IN (SELECT id FROM instances WHERE id {AMONG} OR parent {AMONG})"
    rows = record.query(
        f"SELECT rowid, id FROM requests WHERE answer IS NULL {'' if ids is None else whose}",
        [] if ids is None else [encode(list(ids))] * 2,
    )
    shown = (record.request(id) for _, id in sorted(rows)[:REQUESTS_SHOWN])
    return [ask for ask in shown if ask and not ask.answer], len(rows)


def _request(ask: Ask, name: str) -> Json:
    # An approval is shown from its action, which its summary only repeats.
    summary = headline(ask.summary, 300) if ask.action else ask.summary
    grants = grant_for(ask.action) if ask.action else []
    return {**to_builtins(ask), "summary": summary, "name": name, "grants": grants}
