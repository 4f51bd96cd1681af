"""All that a handle, a view or another engine can ask of an engine."""

from collections.abc import Sequence

from ...core.errors import unknown
from ...core.requests import Answer, Scope
from ...core.text import encodable
from .cleaning import Cleaning
from .configuring import Configuring
from .leading import Leading
from .publishing import Publishing
from .workspaces import Workspaces

SCOPES = ("once", "task", "always")


class Commands(Leading, Publishing, Workspaces, Cleaning, Configuring):
    async def answer(
        self, request: str, approved: bool, text: str = "", scope: Scope = "once", by: str = "view"
    ) -> bool:
        if scope not in SCOPES:
            raise ValueError(unknown("scope", scope, SCOPES))
        answer = Answer(approved is True, encodable(text or ""), scope, by)
        return await self._engine.desk.answer(request, answer)

    async def wake(self) -> None:
        self._engine.desk.wake()

    async def live(self, ids: Sequence[str]) -> dict[str, str]:
        return await self._engine.live([id for id in ids if id in self._engine.jobs])

    async def hosts_agents(self) -> bool:
        return self._engine.hosts_agents
