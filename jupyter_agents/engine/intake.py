"""Taking in new agents: matching them with earlier ones, recording and starting them."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from ..core.brief import Brief
from ..core.state import Kind, State
from ..core.status import Status
from ..core.text import Json, headline
from ..store.roles import project_instructions
from .jobs.kit import Kit
from .reruns.replay import Origin
from .reruns.reuse import Reuse
from .starting import Start, needs_snapshot

if TYPE_CHECKING:
    from .engine import Engine

_CHUNK = 200  # agents recorded before others get a turn on the loop


@dataclass(frozen=True)
class Order:
    """One call of spawn, map, task or coordinate."""

    briefs: Sequence[Brief]
    origin: Origin
    spend_limit: float | None
    kind: Kind = "instance"
    kit: Kit | None = None
    fresh: bool = False


def new_id() -> str:
    # It opens with a letter that no spreadsheet takes for part of a number.
    return secrets.choice("abcdf") + secrets.token_hex(5)[1:]


def enrol(
    engine: "Engine",
    brief: Brief,
    batch: str,
    *,
    id: str | None = None,
    kind: Kind = "instance",
    parent: str | None = None,
    key: str | None = None,
    origin: str | None = None,
    status: Status | None = None,
    name: str | None = None,
) -> State:
    """Put a new agent in the record, as ours."""
    details: Json = {"synthesis": "reports_of" in brief.options}
    details |= {"origins": origin and [origin], "step_id": brief.step_id}
    id = id or new_id()
    state = State(
        id,
        kind,
        name=name or brief.name or headline(brief.outcome, 60),
        title=headline(brief.outcome, 200),
        status=status or (Status.PLANNED if brief.after else Status.QUEUED),
        batch=batch,
        created=time.time(),
        parent=parent,
        key=key,
        owner=engine.presence.name,
        model=None if brief.agent else brief.model,
        role=brief.role.name if brief.role else None,
        agent=brief.agent[0] if brief.agent else None,
        team=id if kind == "run" else brief.team,
        scripted=not brief.agent and engine.model.scripted,
        cost=None if brief.agent else 0.0,
        details={name: value for name, value in details.items() if value},
    )
    engine.record.create(state, brief)
    return state


async def admit(engine: "Engine", order: Order) -> list[str]:
    """The id for each brief: of an earlier agent whose answer still holds, else of a new one."""
    await engine.announce()
    await engine.recover()
    async with engine.intake:  # or a second run of a cell would not find what the first is adding
        ids, earlier = await _enrol_all(engine, order)
    if earlier:
        await _take_up(engine, order, earlier)
    return ids


async def _enrol_all(engine: "Engine", order: Order) -> tuple[list[str], list[State]]:
    keys = _keys(engine, order)
    earlier = {} if order.fresh else await Reuse(engine, order.origin).find(keys)
    batch, ids = secrets.token_hex(6), []
    engine.spend.open_account(batch, order.spend_limit)
    wanted = list(zip(keys, order.briefs, strict=True))
    starts: dict[object, Start] = {}
    for first in range(0, len(keys), _CHUNK):
        new = []
        with engine.record.transaction():
            for key, brief in wanted[first : first + _CHUNK]:
                if not (state := earlier.get(key)):
                    origin = order.origin.run
                    state = enrol(engine, brief, batch, kind=order.kind, key=key, origin=origin)
                    new.append((state, brief))
                ids.append(state.id)
                if order.kit:
                    engine.kits[state.id] = order.kit
        for state, brief in new:
            if now := order.kind == "instance" and needs_snapshot(brief) and not brief.after:
                starts[brief.isolation] = starts.get(brief.isolation) or Start(engine, brief)
            engine.run(state, starts[brief.isolation] if now else None)
        await asyncio.sleep(0)
    return ids, list(earlier.values())


async def _take_up(engine: "Engine", order: Order, earlier: Sequence[State]) -> None:
    """Have earlier agents go on as this call would have new ones."""
    stopped = [state for state in earlier if state.status == Status.INTERRUPTED]
    for batch in {state.batch for state in (*stopped, *(s for s in earlier if s.busy))}:
        engine.spend.open_account(batch, order.spend_limit)
        engine.desk.reconsider_spend(batch)
    if stopped:
        await engine.commands.resume([state.id for state in stopped])
    if (
        order.kind == "run"
        and order.briefs[0].options["start"]
        and earlier[0].status == Status.PLANNED
    ):
        await engine.commands.start(earlier[0].id)
    with engine.record.transaction():
        for state in earlier:
            engine.replay.rewind(state.id)
            origins = [*state.details.get("origins", ())[-4:], order.origin.run]
            engine.record.append(state.id, "reused", details={"reused": True, "origins": origins})


def _keys(engine: "Engine", order: Order) -> list[str]:
    """Equal for equal requests; the n-th of several equal ones in a run matches the n-th."""
    settings = engine.settings
    setting = [order.kind, project_instructions(engine.root), settings.effort]
    setting += [settings.helper_model] * (order.kind == "task")
    # A scripted answer must never stand in for a real one.
    scripted = any(not brief.agent for brief in order.briefs) and engine.model.scripted
    common = msgspec.json.encode([*setting, scripted, order.kit and order.kit.fingerprint])
    keys = []
    for brief in order.briefs:
        # Teammates address each other by name; otherwise it is only a label.
        essence = brief if brief.team else msgspec.structs.replace(brief, name=None, step_id=None)
        if brief.options:
            options = {k: v for k, v in brief.options.items() if k not in ("max_parallel", "start")}
            essence = msgspec.structs.replace(essence, options=options)
        digest = hashlib.sha256(common + msgspec.json.encode(essence)).hexdigest()[:24]
        keys.append(f"{digest}.{engine.replay.count(order.origin, digest)}")
    return keys
