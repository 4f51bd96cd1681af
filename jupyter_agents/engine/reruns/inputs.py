"""Noting what agents work from, so that a re-run can tell whether their answers still hold."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...core.errors import RecordError
from ...core.ipynb import is_notebook
from ...core.requests import Action
from ...workspace.survey import Stamp, Unknowable, digest, sources_digest, survey
from ..thread import in_background
from .surveys import Shelf

if TYPE_CHECKING:
    from ..engine import Engine
    from ..jobs.agent import AgentJob

Survey = asyncio.Task[str | None]  # its name in the record; None if it could not be taken

_STALE_SECONDS = 10


class Inputs:
    def __init__(self, engine: "Engine") -> None:
        self._engine, self._record = engine, engine.record
        self._stamps: dict[str, Stamp] = {}
        self._shelf = Shelf(engine.record)
        self._one_at_a_time = asyncio.Lock()
        self._latest: Survey | None = None
        self._as_of = 0.0  # of the latest; 0 until it has begun
        self._noted: defaultdict[str, dict[object, asyncio.Task[None]]] = defaultdict(dict)

    def survey(self, since: float | None = None) -> Survey:
        """One that shows the project as it is now, or at some time after `since`."""
        if self._latest is None or 0 < self._as_of < (since or time.time()):
            self._latest, self._as_of = in_background(self._take()), 0.0
        return self._latest

    async def _take(self) -> str | None:
        asked = time.time_ns()
        async with self._one_at_a_time:
            self._as_of = time.time()
            return await asyncio.to_thread(self._store, asked)

    def _store(self, as_of: int) -> str | None:
        try:
            self._stamps = survey(self._engine.root, self._engine.home, as_of, self._stamps)
            return self._shelf.store(self._stamps)
        except (Unknowable, OSError, RecordError):
            return None

    def started_from(self, id: str, taken: Survey) -> None:
        if taken not in self._noted[id]:
            self._note(id, taken, self._note_survey(id, taken))

    def notice(self, job: "AgentJob", action: Action) -> None:
        """An agent in the project folder itself sees it as it is at each call."""
        if action.tool == "read_file":
            if is_notebook(action.subject) and action.subject not in self._noted[job.id]:
                self._note(job.id, action.subject, self._note_notebook(job.id, action.subject))
        elif action.kind != "edit" and job.workspace.work.isolation in ("in_place", "shared"):
            self.started_from(job.id, self.survey(max(job.made, time.time() - _STALE_SECONDS)))

    async def settle(self, id: str) -> None:
        """Wait until all that was noticed is in the record."""
        if pending := self._noted.pop(id, None):
            await asyncio.wait(pending.values())

    async def digests(self, paths: Iterable[str]) -> dict[str, str | None]:
        root = self._engine.root
        return await asyncio.to_thread(lambda: {path: digest(root / path) for path in paths})

    def _note(self, id: str, what: object, noting: Coroutine[Any, Any, None]) -> None:
        self._noted[id][what] = asyncio.create_task(noting)

    async def _note_survey(self, id: str, taken: Survey) -> None:
        name = await asyncio.shield(taken)
        with suppress(RecordError):  # without it, the answer is not reused
            self._record.append(id, "inputs", {"survey": name})

    async def _note_notebook(self, id: str, path: str) -> None:
        sources = await asyncio.to_thread(sources_digest, self._engine.root / path)
        with suppress(RecordError):
            self._record.append(id, "inputs", {"notebook": path, "sources": sources})
