"""What a view can ask for once, and what its buttons do. Both carriers end here."""

import asyncio
from collections.abc import Callable
from typing import Any

from msgspec import to_builtins

from ..core.errors import unknown
from ..core.text import Json
from ..engine.engine import Engine
from ..store.record import Record
from . import transcript
from .feed import answer, parse
from .pulse import on_engine
from .queries import Listed
from .rows import AWAITS_REVIEW


def _brief(record: Record, id: str) -> Any:
    record.state(id)
    return record.brief(id)


def _exists(record: Record, query: str) -> bool:
    """Whether what a saved output shows is still in the record."""
    members = parse(query).members(record)
    return not members or bool(record.column("kind", id=members))


def _members(record: Record, key: str, which: str) -> list[str]:
    """The ids that a group's button acts on: all, the reviewable, or those with a status."""
    ids = Listed(key).members(record)
    rows = record.query(
        "SELECT id FROM instances "
        f"WHERE ? IN ('all', status, iif({AWAITS_REVIEW}, 'reviewable', NULL))",
        [which],
    )
    chosen = {id for (id,) in rows}
    return [id for id in ids if id in chosen]


_FROM_RECORD: dict[str, Callable[..., Any]] = {
    "brief": _brief,
    "exists": _exists,
    "members": _members,
    "transcript": transcript.entries,
    "figures": transcript.figures,
    "messages": transcript.team_messages,
}
READS = frozenset({*_FROM_RECORD, "review", "branches", "settings", "grants", "roles"})
ACTIONS = frozenset(
    {"answer", "cancel", "send", "retry", "resume", "resolve", "merge", "merge_all", "undo"}
    | {"discard", "restore", "fetch", "switch", "start", "configure", "revoke", "save_role"}
    | {"pull_request", "resolve_run"}
)


async def respond(engine: Engine, op: str, arguments: Json) -> Json:
    return await answer(_perform(engine, op, arguments))


async def _perform(engine: Engine, op: str, arguments: Json) -> Any:
    if op in _FROM_RECORD:
        return to_builtins(await asyncio.to_thread(_FROM_RECORD[op], engine.record, **arguments))
    if op not in READS | ACTIONS:
        raise ValueError(unknown("operation", op, READS | ACTIONS))
    by = {"by": "browser"} if op == "answer" else {}
    return await on_engine(engine.command(op, arguments | by))
