"""Putting the work of a run's instances together on the run's branch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.state import State
from ..core.work import Work

if TYPE_CHECKING:
    from .engine import Engine


async def gather(engine: "Engine", run: State, newcomers: Sequence[Work]) -> None:
    """Nothing changes if they conflict, or if the branch has them all as they are."""
    record = engine.record
    earlier = (state.work for state in record.states(run.details.get("gathered", [])))
    works = {work.id: work for work in (*earlier, *newcomers) if work}
    marks = {"gathered": list(works), "heads": [work.head for work in works.values()]}
    if works and marks["heads"] != run.details.get("heads"):
        combined = await engine.folder.combine(run.id, list(works.values()))
        said = {"instances": [work.id for work in newcomers]}
        record.append(run.id, "gathered", said, work=combined, details=marks)
