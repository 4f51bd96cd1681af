"""The dashboard's queries: every agent of a project, and what deserves a notification."""

from msgspec import field

from ..core.errors import unknown
from ..core.filters import where
from ..core.state import State
from ..core.status import ACTIVE
from ..core.text import Json
from ..store.database import AMONG, encode
from ..store.record import Record
from .queries import Query
from .rows import AWAITS_REVIEW, members_of, requests_of, row, sibling_rows, total_cost

SECTIONS = ("needs_you", "running", "done")
_MENUS = ("status", "team", "pr", "role", "agent")
_SECTION = f"""CASE
    WHEN status IN ('needs_you', 'needs_review', 'failed', 'blocked', 'interrupted')
        OR {AWAITS_REVIEW} OR (status = 'planned' AND kind = 'run')
        OR (kind != 'instance' AND id IN (
            SELECT parent FROM instances WHERE status = 'needs_you' AND parent IS NOT NULL))
    THEN 'needs_you'
    WHEN status IN ('planning', 'planned', 'queued', 'running') THEN 'running'
    ELSE 'done' END"""
# Requests, then work in hand, then the rest, newest first.
_ORDER = "status != 'needs_you', status != 'running', number DESC"


class Board(Query, frozen=True):
    limit: int = 30
    filters: dict[str, list[str]] = field(default_factory=dict)
    search: str = ""

    def read(self, record: Record) -> Json:
        found: dict[str, list[str]] = {name: [] for name in SECTIONS}
        matching = self._matching(record)
        for id, section in record.query(
            f"SELECT id, {_SECTION} FROM instances WHERE parent IS NULL ORDER BY {_ORDER}"
        ):
            if matching is None or id in matching:
                found[section].append(id)
        return {
            "empty": matching is None and not any(found.values()),
            "sections": {
                name: {
                    "total": len(ids),
                    "rows": [_row(record, state) for state in record.states(ids[: self.limit])],
                }
                for name, ids in found.items()
            },
            "choices": {name: _distinct(record, name) for name in ("team", "role", "agent")},
            **requests_of(record, matching),
        }

    def _matching(self, record: Record) -> set[str] | None:
        """With the tasks and runs that they belong to. None when nothing narrows the board."""
        if not self.filters and not self.search:
            return None
        if wrong := self.filters.keys() - _MENUS:
            raise ValueError(unknown("filter", wrong.pop(), _MENUS))
        found = _mentioning(record, self.search.casefold().split())
        if self.filters:
            found = {s.id: s.parent for s in where(record.select(), self.filters) if s.id in found}
        return {*found, *filter(None, found.values())}


class Alerts(Query, frozen=True):
    def read(self, record: Record) -> Json:
        sections = record.query(
            f"SELECT {_SECTION}, count(*) FROM instances WHERE parent IS NULL GROUP BY 1"
        )
        jobs = record.query(
            "SELECT batch, count(*), min(name), min(id), min(created) FROM instances "
            "WHERE parent IS NULL AND batch IN (SELECT batch FROM instances WHERE "
            f"status {AMONG}) GROUP BY batch",
            [encode(list(ACTIVE))],
        )
        ((written,),) = record.query(
            "SELECT total(length(merges) - 2) + total(rev) FILTER "
            "(WHERE kind = 'task' OR json_extract(work, '$.isolation') = 'shared') FROM instances"
        )
        return {
            "counts": dict.fromkeys(SECTIONS, 0) | dict(sections),
            "jobs": {
                batch: {"size": size, "name": name, "id": id, "created": created}
                for batch, size, name, id, created in jobs
            },
            "written": written,  # changes whenever an agent's work reaches or leaves the project
            **requests_of(record, None),
        }


def _mentioning(record: Record, words: list[str]) -> dict[str, str | None]:
    """The parent, by id, of each agent that has all the words. Whole states are slow to read."""
    if not words:
        return record.column("parent")
    rows = record.query(
        "SELECT parent, id, name, title, role, error, report, (SELECT "
        "group_concat(json_extract(value, '$.path'), ' ') FROM json_each(work, '$.files')) "
        "FROM instances"
    )
    texts = ((row, " ".join(filter(None, row[1:])).casefold()) for row in rows)
    return {row[1]: row[0] for row, text in texts if all(word in text for word in words)}


def _row(record: Record, state: State) -> Json:
    members = members_of(record, state)
    children = sibling_rows(members, state.details.get("plan", []))
    return row(state) | {"children": children, "cost": total_cost([state, *members])}


def _distinct(record: Record, column: str) -> dict[str, str]:
    """Each value with its label. A run's team is named by the run's id."""
    query = f"SELECT DISTINCT {column} FROM instances WHERE {column} IS NOT NULL ORDER BY 1"
    values = [value for (value,) in record.query(query)]
    names = record.column("name", id=values)
    return {value: names.get(value, value) for value in values}
