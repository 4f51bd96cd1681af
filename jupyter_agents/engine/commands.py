"""All that a handle, a view or another engine can ask of an engine."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ..core.errors import Refused, unknown
from ..core.requests import Answer, Scope
from ..core.role import Role
from ..core.status import Status
from ..core.text import Json, encodable
from ..store.roles import Roles
from ..workspace.base import Completed
from . import surveys
from .kit import TOOL_NAMES
from .publishing import Publishing
from .settings import STORED
from .waiting import family

DATA_SECONDS = 14 * 24 * 3600
SCOPES = ("once", "task", "always")


class Commands(Publishing):
    async def answer(
        self, request: str, approved: bool, text: str = "", scope: Scope = "once", by: str = "view"
    ) -> bool:
        if scope not in SCOPES:
            raise ValueError(unknown("scope", scope, SCOPES))
        answer = Answer(approved is True, encodable(text or ""), scope, by)
        return await self._engine.desk.answer(request, answer)

    async def run(self, id: str, command: str, timeout: float) -> Completed:
        """Run the user's own command in a finished instance's workspace, leaving its work as is."""
        engine, record = self._engine, self._record
        await engine.announce()
        await self._reclaim(id)
        async with self._exclusive:
            state = self._at_rest(id, "run a command in")
            if not state.work:
                raise Refused(f"{state.label} never began, so it has no workspace.")
            released = await engine.folder.is_released(state.work)
            workspace = await engine.places.reopen(state.work, record.brief(id))
            marks = {"borrowed": engine.presence.name}
            record.append(id, "note", {"text": f"You ran: {command}"}, details=marks)
        try:
            return await workspace.check(command, timeout=timeout)
        finally:
            await workspace.close()
            work = workspace.work
            if released:
                work = await engine.folder.release(work)
            record.append(id, "saved", {"head": work.head}, work=work, details={"borrowed": None})

    async def branches(self) -> list[Json]:
        return await self._engine.folder.branches()

    async def switch(self, branch: str, create: bool = False, id: str | None = None) -> None:
        """In an instance's workspace or, for one that works in it, the project's own checkout."""
        async with self._exclusive:
            work = id and self._at_rest(id, "switch the branch of").work
            if work and work.managed:
                work = await self._engine.folder.switch(branch, create=create, work=work)
                self._record.append(id or "", "note", {"text": f"Now on {branch}."}, work=work)
                return
            if id and not work:
                raise Refused("It has no workspace yet. p.switch() changes your own branch.")
            for state in self._record.states(list(self._record.busy())):
                if state.work and state.work.isolation in ("shared", "in_place"):
                    raise Refused(f"{state.label} is working in your checkout. Wait for it first.")
            await self._engine.folder.switch(branch, create=create)

    async def delete(self, ids: Sequence[str]) -> None:
        """Remove agents from the record. Their branches stay recoverable as discarded work does."""
        async with self._exclusive:
            doomed = family(self._record, ids)
            for state in [self._at_rest(id, "delete") for id in doomed]:
                if state.parent and state.parent not in doomed:
                    raise Refused(f"{state.label} belongs to {state.parent}. Delete that instead.")
            await self._release(ids, "deleted")
            self._record.delete(doomed)

    async def clean(self, now: bool = True) -> list[Json]:
        record = self._record

        def keep() -> list[str]:
            unfinished = [*record.busy(), *record.column("kind", status=Status.INTERRUPTED)]
            stopped_runs = record.column("kind", kind="run", status=(Status.FAILED, Status.PLANNED))
            return family(record, [*unfinished, *stopped_runs])

        cleaned = await self._engine.folder.clean(keep, record.works, now=now)
        with record.transaction():
            for work in cleaned.works:
                if record.column("kind", id=work.id) and not record.busy(id=work.id):
                    record.append(work.id, "released", {"because": "cleaned"}, work=work)
        for left in (self._engine.home / "workspaces").glob("*"):
            await self._reclaim(left.name)  # a kill may have cut short the look after a merge
        await asyncio.to_thread(self._drop_old_data, keep())
        if now and not record.busy():
            await asyncio.to_thread(surveys.sweep, record)
        return list(msgspec.to_builtins(cleaned.rows))

    def _drop_old_data(self, keep: Sequence[str]) -> None:
        """Copies of `data=` that nothing has used for a long time."""
        files = (self._engine.home / "data").glob("*")
        if old := {str(f) for f in files if time.time() - f.stat().st_mtime > DATA_SECONDS}:
            needed = {datum.file for id in keep for datum in self._record.brief(id).data}
            for file in old - needed:
                Path(file).unlink(missing_ok=True)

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

    async def wake(self) -> None:
        self._engine.desk.wake()

    async def live(self, ids: Sequence[str]) -> dict[str, str]:
        return await self._engine.live([id for id in ids if id in self._engine.jobs])

    async def hosts_agents(self) -> bool:
        return self._engine.hosts_agents
