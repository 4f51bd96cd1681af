"""Commands that work in a checkout: running the user's command, and switching branches."""

from ...core.errors import Refused
from ...core.text import Json
from ...workspace.base import Completed
from ..briefs import flag, required
from .discarding import Discarding


class Workspaces(Discarding):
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
        branch, create = required("branch", branch), flag("create", create)
        if any(row["name"] == branch and row["held_by"] for row in await self.branches()):
            await self._engine.folder.close()  # the workspace that has it may be on its way out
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
