"""What a view asks for. Each query is read from the record, by a kernel or by the server."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nsmallest

from msgspec import Struct, structs, to_builtins

from ..core.state import State
from ..core.status import ACTIVE, Status
from ..core.text import Json, clip
from ..store.database import AMONG, encode
from ..store.record import Record
from .plan import graph
from .rows import AWAITS_REVIEW, members_of, requests_of, row, sibling_rows, total_cost

REPORT_SHOWN = 20_000
FILES_SHOWN = 200
ROWS_SHOWN = 16
PACE_SECONDS = 120
# In a long group, the rows that are shown first.
_URGENCY = {Status.NEEDS_YOU: 0, Status.FAILED: 1, Status.INTERRUPTED: 2, Status.RUNNING: 3}


class Query(Struct, frozen=True, tag_field="view", tag=str.lower, omit_defaults=True):
    def members(self, record: Record) -> Collection[str] | None:
        """The agents whose events, or whose instances' events, change the answer. None: all."""
        return None

    def read(self, record: Record) -> Json:
        """For a view that loads what it shows by a call, the answer only says when to."""
        return {}


class Agent(Query, frozen=True):
    id: str

    def members(self, record: Record) -> Collection[str]:
        return [self.id]

    def read(self, record: Record) -> Json:
        state = record.state(self.id)
        children = members_of(record, state)
        work = state.work and structs.replace(
            state.work,
            files=state.work.files[:FILES_SHOWN],
            artifacts=state.work.artifacts[:FILES_SHOWN],
            links=state.work.links[:FILES_SHOWN],
            out_of_scope=state.work.out_of_scope[:FILES_SHOWN],
        )
        return row(state) | {
            "report": state.report and clip(state.report, REPORT_SHOWN, "See .report."),
            "error": state.error and clip(state.error, REPORT_SHOWN),
            "tokens": [state.input_tokens, state.output_tokens],
            "work": to_builtins(work),
            "artifacts": len(state.work.artifacts) if state.work else 0,
            "merges": [{"commit": m.commit, "files": len(m.files)} for m in state.merges],
            "details": state.details,
            "children": _children(record, state, children),
            "total_cost": total_cost([state, *children]),
            "graph": _graph(state, children),
            "parent_kind": state.parent
            and record.column("kind", id=state.parent).get(state.parent),
            **requests_of(record, [self.id]),
        }


class Listed(Query, frozen=True):
    """About a list of agents, which is kept in the record so that notebooks stay small."""

    key: str

    @staticmethod
    def key_for(record: Record, ids: Sequence[str]) -> str:
        return record.share({"ids": list(ids)})

    def members(self, record: Record) -> list[str]:
        try:
            ids: list[str] = record.shared(self.key)["ids"]
        except LookupError:
            raise KeyError("These instances are no longer in the record.") from None
        return ids


class Group(Listed, frozen=True):
    limit: int | None = None
    status: str | None = None

    def read(self, record: Record) -> Json:
        ids = self.members(record)
        statuses = record.column("status", id=ids)
        shown = [id for id in ids if id in statuses and self.status in (None, statuses[id])]
        matching = len(shown)
        limit = self.limit or (ROWS_SHOWN if matching <= ROWS_SHOWN else ROWS_SHOWN // 2)
        if matching > limit:
            shown = nsmallest(
                limit, shown, key=lambda id: _URGENCY.get(statuses[id], len(_URGENCY))
            )
        counts = Counter(statuses.values())
        ((cost, unpriced, started, ended, scripted, reviewable),) = record.query(
            "SELECT total(cost), count(*) - count(cost), min(started), max(ended), max(scripted), "
            f"count(*) FILTER (WHERE {AWAITS_REVIEW}) "
            f"FROM instances WHERE id {AMONG}",
            [encode(ids)],
        )
        return {
            "total": len(statuses),
            "counts": {status: counts[status] for status in Status if status in counts},
            "cost": None if unpriced else cost,
            "started": started,
            "ended": None if counts.keys() & ACTIVE else ended,
            "scripted": bool(scripted),
            "reviewable": reviewable,
            "pace": _pace(record, ids),
            "matching": matching,
            "rows": sibling_rows(record.states(shown)),
            **requests_of(record, ids),
        }


class Diff(Listed, frozen=True):
    def read(self, record: Record) -> Json:
        names = record.column("name", id=self.members(record))
        return {"ids": self.members(record), "names": names}


class Roles(Query, frozen=True):
    pass


def _children(record: Record, state: State, children: Sequence[State]) -> list[Json]:
    """Those that one reply of a lead started are one wave."""
    if not children:
        return []
    query = "SELECT time FROM events WHERE id = ? AND kind = 'reply' ORDER BY seq"
    replies = [time for (time,) in record.query(query, [state.id])]
    rows = sibling_rows(children, state.details.get("plan", []))
    return [child | {"wave": bisect(replies, child["created"])} for child in rows]


def _pace(record: Record, ids: Sequence[str]) -> Json:
    """How many have ended lately. Rows that a re-run cell reused ended before the rest began."""
    ((since, finished),) = record.query(
        f"WITH members AS MATERIALIZED (SELECT created, ended FROM instances WHERE id {AMONG}), "
        "start(at) AS (SELECT max(max(created), max(ended) - ?) FROM members) "
        "SELECT at, (SELECT count(*) FROM members WHERE ended > at) FROM start",
        [encode(ids), PACE_SECONDS],
    )
    return {"since": since, "finished": finished}


def _graph(state: State, children: Sequence[State]) -> str | None:
    if state.kind != "run" or not state.details.get("plan"):
        return None
    statuses = {child.id: child.status for child in children}
    plan = state.details["plan"]
    return graph([step | {"status": statuses.get(step.get("instance"))} for step in plan])
