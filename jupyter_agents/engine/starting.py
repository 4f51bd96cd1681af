"""The project as it stood when instances were spawned."""

import asyncio
from typing import TYPE_CHECKING

from ..core.brief import Brief
from ..workspace.folder import Snapshot
from .thread import in_background

if TYPE_CHECKING:
    from .engine import Engine


def needs_snapshot(brief: Brief) -> bool:
    return bool(brief.after) if brief.read_only else brief.isolation != "shared"


class Start:
    """Begun at the call, so that a queued instance does not see what the user does next."""

    def __init__(self, engine: "Engine", brief: Brief) -> None:
        copy = brief.isolation == "copy"
        self.snapshot = in_background(engine.folder.snapshot(link=brief.link, copy=copy))
        self.snapshot.add_done_callback(_leave_error_to_the_jobs)
        self.survey = engine.inputs.survey()


def _leave_error_to_the_jobs(snapshot: asyncio.Future[Snapshot]) -> None:
    snapshot.exception()
