"""Bringing the work of an engine that was killed to where a clean shutdown would have left it."""

import time
from typing import TYPE_CHECKING

from ..core.errors import Error
from ..core.state import State
from ..core.status import Status
from ..core.text import Json, encodable

if TYPE_CHECKING:
    from .engine import Engine


async def recover(engine: "Engine") -> None:
    record, presence = engine.record, engine.presence
    owners = {*record.owners(), *presence.others()}
    dead = [owner for owner in owners if not presence.is_alive(owner)]
    if not dead and not engine.unrecorded:
        return
    await engine.announce()
    await engine.commands.note_lost_merges()
    with record.transaction():
        lost = record.states([*record.busy(owner=dead), *record.busy(id=engine.unrecorded)])
        for state in lost:
            record.withdraw_requests(state.id)
            said = {"text": "Its kernel went away."}
            record.append(state.id, "note", said, owner=presence.name, activity="Saving its work")
        for owner in dead:
            engine.spend.settle_dead(owner)
    engine.unrecorded = {state.id for state in lost}
    for owner in dead:
        presence.forget(owner)
    # Instances first, so that a task or run never rests before its own do.
    for state in sorted(lost, key=lambda state: state.kind != "instance"):
        await _interrupt(engine, state)
        engine.unrecorded.discard(state.id)


async def _interrupt(engine: "Engine", state: State) -> None:
    status = Status.INTERRUPTED
    changes: Json = {"status": status, "ended": time.time(), "activity": ""}
    if state.work and state.kind != "run" and state.work.isolation != "in_place":
        try:
            changes["work"] = await engine.folder.salvage(state.work)
        except (Error, OSError) as error:
            changes["error"] = encodable(f"Its last changes are not committed: {error}")
    details = {"awaiting": None}
    engine.record.append(state.id, "status", {"status": status}, details=details, **changes)
