"""What a task's lead has done to the user's files, in order, so that it can be taken back."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ..core.state import State
from ..core.status import Status
from ..core.work import Merged, Work
from ..store.record import Record


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    """Either the lead's own edits, or its merge of an instance."""

    turn: int
    left: dict[str, str | None]  # the digest of each file that it changed, just afterwards
    edits: Work | None = None
    instance: str | None = None
    merged: Merged | None = None


def steps_of(task: State) -> list[Step]:
    return msgspec.convert(task.details.get("steps", []), list[Step])


def add_step(record: Record, id: str, step: Step, **changes: Any) -> None:
    steps = [*steps_of(record.state(id)), step]
    record.append(id, "step", {"files": [*step.left]}, details={"steps": steps}, **changes)


def works_of(record: Record, ids: Sequence[str]) -> list[Work]:
    """A run has one combined work. A task has its own edits and its instances', as they landed."""
    works: list[Work | None] = []
    for state in record.states(ids):
        if state.kind == "task":
            rejected = (Status.DISCARDED, Status.CANCELLED)
            members = {
                m.id: m.work for m in record.select(parent=state.id) if m.status not in rejected
            }
            works += [
                step.edits or members.pop(step.instance or "", None) for step in steps_of(state)
            ]
            works += members.values()
        works.append(state.work)
    return [work for work in works if work and work.isolation != "in_place"]
