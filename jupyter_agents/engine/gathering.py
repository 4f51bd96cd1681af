"""Putting the work of a run's instances together on the run's branch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..core.state import State
from ..core.work import Work
from ..store.record import Record

if TYPE_CHECKING:
    from .engine import Engine


def gathered(record: Record, run: State) -> list[Work]:
    """Each as it was when it was added: a follow-up that failed is no part of the run."""
    versions = run.details.get("versions", {})
    states = record.states(run.details.get("gathered", []))
    return [replace(s.work, **versions.get(s.id, {})) for s in states if s.work]


async def gather(engine: "Engine", run: State, newcomers: Sequence[Work]) -> None:
    """Nothing changes if they conflict, or if the branch has them all as they are."""
    works = {work.id: work for work in (*gathered(engine.record, run), *newcomers)}
    versions = {id: {"base": work.base, "head": work.head} for id, work in works.items()}
    if works and versions != run.details.get("versions"):
        combined = await engine.folder.combine(run.id, list(works.values()))
        marks = {"gathered": list(works), "versions": versions}
        said = {"instances": [work.id for work in newcomers]}
        engine.record.append(
            run.id, "gathered", said, work=combined, details=marks, check_passed=None
        )
