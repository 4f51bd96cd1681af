"""Commands for the dashboard's settings, grants and roles."""

import asyncio
from contextlib import suppress

import msgspec

from ...core.errors import unknown
from ...core.role import Role
from ...core.text import Json
from ...store.roles import Roles
from ..jobs.kit import TOOL_NAMES
from ..settings import STORED
from .base import Base


class Configuring(Base):
    async def settings(self) -> Json:
        return {name: getattr(self._engine.settings, name) for name in STORED}

    async def configure(self, changes: Json, relayed: bool = False) -> None:
        """Change settings in every kernel that has the project open, and for later ones."""
        engine = self._engine
        if wrong := changes.keys() - STORED:
            raise ValueError(unknown("setting", wrong.pop(), STORED))
        engine.settings.apply(changes)
        if not relayed:
            self._record.prefer("settings", self._record.preference("settings", {}) | changes)
            for name in engine.presence.others():
                with suppress(ConnectionError):
                    await engine.presence.send(name, "configure", changes=changes, relayed=True)

    async def grants(self) -> list[Json]:
        return self._engine.desk.grants()

    async def revoke(self, rule: str) -> None:
        self._engine.desk.revoke(rule)

    async def roles(self) -> Json:
        roles = Roles(self._engine.root)
        found = await asyncio.to_thread(
            lambda: {"roles": roles.all(), "problems": roles.problems()}
        )
        return found | {"tools": TOOL_NAMES}

    async def save_role(self, role: Json) -> None:
        await asyncio.to_thread(Roles(self._engine.root).save, msgspec.convert(role, Role))
