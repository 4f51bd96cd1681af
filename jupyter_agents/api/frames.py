"""The record as DataFrames. Each table's columns and types are declared once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
import pandas as pd

from ..agent.transcript import text_of
from ..core.filters import pr_state
from ..core.state import Event, State
from ..core.status import Status
from ..core.text import Json, clip
from ..core.work import Work

TEXT = "string"
TIME = "datetime64[ns, UTC]"
Columns = Mapping[str, str]

_INSTANCES: dict[str, tuple[str, Callable[[State], Any]]] = {
    "id": (TEXT, lambda s: s.id),
    "name": (TEXT, lambda s: s.name),
    "status": (TEXT, lambda s: s.status.value),
    "role": (TEXT, lambda s: s.role),
    "model": (TEXT, lambda s: s.model),
    "report": (TEXT, lambda s: s.report),
    "error": (TEXT, lambda s: s.error),
    "files_changed": ("int64", lambda s: len(s.work.files) if s.work else 0),
    "check_passed": ("boolean", lambda s: s.check_passed),
    "cost": ("float64", lambda s: s.cost),
    "input_tokens": ("int64", lambda s: s.input_tokens),
    "output_tokens": ("int64", lambda s: s.output_tokens),
    "started": (TIME, lambda s: s.started),
    "duration": ("timedelta64[ns]", lambda s: s.started and s.ended and s.ended - s.started),
    "turns": ("int64", lambda s: s.turns),
    "branch": (TEXT, lambda s: s.work and s.work.branch),
    "agent": (TEXT, lambda s: s.agent),
    "team": (TEXT, lambda s: s.team),
    "pr": (TEXT, pr_state),
    "scripted": ("bool", lambda s: s.scripted),
}
_EVENTS = {
    "id": TEXT,
    "time": TIME,
    "kind": TEXT,
    "status": TEXT,
    "tool": TEXT,
    "subject": TEXT,
    "verdict": TEXT,
    "by": TEXT,
    "text": TEXT,
    "exit_code": "Int64",
    "is_error": "boolean",
    "cost": "float64",
    "input_tokens": "Int64",
    "output_tokens": "Int64",
    "details": TEXT,
}
FILES = {"id": TEXT, "path": TEXT, "added": "int64", "removed": "int64", "change": TEXT}
CLASHES = {"path": TEXT, "id": TEXT, "other": TEXT, "conflict": "bool"}
MERGES = {"id": TEXT, "name": TEXT, "merged": "bool", "commit": TEXT, "files": "object"}
MERGES |= {"reason": TEXT}
MESSAGES = {"id": TEXT, "time": TIME, "sender": TEXT, "to": TEXT, "text": TEXT}
MESSAGES |= {"refused": "bool", "reason": TEXT}
BRANCHES = {"name": TEXT, "current": "bool", "held_by": TEXT}
CLEANED = {"what": TEXT, "id": TEXT, "bytes": "int64", "freed": "bool"}
STEPS = {"id": TEXT, "text": TEXT, "status": TEXT, "instances": "object"}
_CITATIONS = {"id": TEXT, "path": TEXT, "line": "int64", "end_line": "int64", "valid": "bool"}
_CITATIONS |= {"text": TEXT}
_MAX_EVENT_TEXT = 10_000


def table(rows: Sequence[Mapping[str, Any]], columns: Columns) -> pd.DataFrame:
    return pd.DataFrame(
        {name: _column([row.get(name) for row in rows], dtype) for name, dtype in columns.items()}
    )


def _column(values: Sequence[Any], dtype: str) -> "pd.Series[Any]":
    if dtype.startswith(("datetime", "timedelta")):
        span = pd.to_timedelta((pd.Series(values, dtype="float64") * 1e6).round(), unit="us")
        values = span + pd.Timestamp(0, tz="UTC") if dtype == TIME else span  # type: ignore[assignment]
    return pd.Series(values, dtype=dtype)


def instances(states: Sequence[State]) -> pd.DataFrame:
    columns = _INSTANCES.items()
    return pd.DataFrame({n: _column([of(s) for s in states], dtype) for n, (dtype, of) in columns})


def files(works: Sequence[Work]) -> pd.DataFrame:
    # A lead's edits are named by its task's id and a suffix.
    changed = ((work.id.partition("-")[0], file) for work in works for file in work.files)
    return table([{"id": id, **msgspec.structs.asdict(file)} for id, file in changed], FILES)


def events(log: Sequence[Event]) -> pd.DataFrame:
    return table([_event_row(event) for event in log], _EVENTS)


def _event_row(event: Event) -> Json:
    data = dict(event.data)
    if event.kind == "request":
        data = {"subject": data["request"]["summary"], **data}
    elif event.kind == "answer":
        data |= {"subject": data.pop("summary"), "verdict": "allow" if data["approved"] else "deny"}
    elif event.kind == "check":
        data |= {"subject": data.pop("command"), "text": data.pop("output")}
    elif event.kind in ("reply", "result"):
        content = data.pop("content")
        data["text"] = text_of(content)
        if event.kind == "reply":
            data["calls"] = [block for block in content if block["type"] == "tool_use"]
        else:
            data["exit_code"] = data.pop("display").get("exit_code")
    row = {name: data.pop(name) for name in _EVENTS.keys() & data.keys() - {"id", "time", "kind"}}
    row["text"] = row.get("text") and clip(row["text"], _MAX_EVENT_TEXT)
    details = msgspec.json.encode(data).decode()
    return row | {"id": event.id, "time": event.time, "kind": event.kind, "details": details}


def messages(log: Sequence[Event]) -> pd.DataFrame:
    def row(event: Event) -> Json:
        reason = event.data["refused"]
        return event.data | {
            "id": event.id,
            "time": event.time,
            "refused": bool(reason),
            "reason": reason,
        }

    return table([row(event) for event in log], MESSAGES)


def citations(ids: Sequence[str], log: Sequence[Event]) -> pd.DataFrame:
    """A row for each citation in the latest report of each agent."""
    latest: dict[str, list[Json]] = {id: [] for id in ids}
    for event in log:
        if event.kind == "citations":
            latest[event.id] = event.data["rows"]
        elif event.data["status"] == Status.QUEUED:  # a new report is on its way
            latest[event.id] = []
    return table([{"id": id, **row} for id, rows in latest.items() for row in rows], _CITATIONS)
