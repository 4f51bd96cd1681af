"""Making an agent's workspace, as the project's settings want it."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.brief import Brief
from ..core.errors import Refused
from ..core.work import Work
from ..workspace.base import Workspace
from ..workspace.folder import Snapshot
from ..workspace.local import LocalWorkspace
from ..workspace.sandbox import sandbox_problem

if TYPE_CHECKING:
    from .engine import Engine


class Places:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._problem: asyncio.Future[str | None] | None = None

    async def open(
        self, id: str, brief: Brief, snapshot: Snapshot | None, after: Sequence[Work] = ()
    ) -> Workspace:
        protected = await self.protected()
        folder = self._engine.folder
        checkout = await folder.open(id, brief, snapshot, protected=protected, after=after)
        return LocalWorkspace(checkout, sandbox=protected, data=brief.data)

    async def reopen(self, work: Work, brief: Brief) -> Workspace:
        protected = await self.protected()
        checkout = await self._engine.folder.reopen(work, brief, protected=protected)
        return LocalWorkspace(checkout, sandbox=protected, data=brief.data)

    async def protected(self) -> bool:
        if not self._engine.settings.sandbox:
            return False
        self._problem = self._problem or asyncio.ensure_future(asyncio.to_thread(sandbox_problem))
        problem = await asyncio.shield(self._problem)
        if problem and self._engine.settings.sandbox is True:
            raise Refused(f"sandbox=True, but {problem}")
        return problem is None
