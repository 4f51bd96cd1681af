"""An instance's job: wait for its dependencies and a slot, work, pass the check, save."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from ...agent import prompts
from ...agent.tool import Tool
from ...agent.tools.run_command import action_for
from ...core.errors import InstanceFailed, ToolError
from ...core.state import State
from ...core.status import Status
from ...core.text import clip
from ...workspace.base import Workspace
from ...workspace.folder import Snapshot
from .. import teams
from ..starting import Start, needs_snapshot
from . import dependencies
from .agent import AgentJob
from .kit import Outfit

if TYPE_CHECKING:
    from ..engine import Engine

MAX_ROUNDS = 4  # of a failing check, or of ending without a result
_MARKER = re.compile(rb'^(\s*"[^"\n]{0,40})?(<{7}|>{7}) ', re.MULTILINE)  # in a notebook's cell too


class InstanceJob(AgentJob):
    def __init__(self, engine: "Engine", state: State, start: Start | None = None) -> None:
        super().__init__(engine, state)
        self._start = start
        self.held = AsyncExitStack()
        self._rounds = 0
        self._outfit: Outfit | None = None

    async def work(self) -> Status:
        if self.state.status == Status.PLANNED:
            await dependencies.await_finished(self.engine, self.brief.after)
            self.set_status(Status.QUEUED, activity="")
        await self.take_slots()
        return await self.converse()

    async def take_slots(self) -> None:
        await self.engine.slots.take()
        self.held.callback(self.engine.slots.give_back)

    async def snapshot(self) -> Snapshot:
        start = self._start or Start(self.engine, self.brief)
        self.engine.inputs.started_from(self.id, start.survey)
        return await asyncio.shield(start.snapshot)

    async def wind_up(self, status: Status) -> None:
        async with self.held:
            await self.leave_workspace()
            if (work := self.state.work) and work.managed:
                empty = not (work.files or work.artifacts or work.out_of_scope)
                if status == Status.CANCELLED or (empty and status == Status.DONE):
                    self.results["work"] = await self.engine.folder.release(work)
            await self.engine.inputs.settle(self.id)

    async def open_workspace(self) -> Workspace:
        engine, brief = self.engine, self.brief
        if work := self.state.work:
            return await engine.places.reopen(work, brief)
        if brief.after and not self.parent:
            await engine.commands.save_edits(brief.after)
        after = await dependencies.work_of(engine, brief.after)
        snapshot = await self.snapshot() if needs_snapshot(brief) else None
        return await engine.places.open(self.id, brief, snapshot, after)

    async def tools(self) -> list[Tool]:
        self._outfit = Outfit(self, self.engine.kits.get(self.id))
        return await self._outfit.tools()

    def system_prompt(self) -> str:
        return prompts.system(self.brief)

    def opening(self) -> str:
        others = dependencies.reports(self.record, self.brief)
        return prompts.opening(self.brief, [*others, *teams.introduction(self.record, self.state)])

    def begin_turn(self) -> None:
        super().begin_turn()
        if self._outfit:
            self._outfit.raise_if_hopeless()

    async def objection(self) -> tuple[str, str] | None:
        self._rounds += 1
        if self.brief.returns is not None and (nudge := self._about_result()):
            return nudge, "engine"
        if marked := await self._unresolved():
            if self._rounds >= MAX_ROUNDS:
                raise InstanceFailed(
                    f"It could not resolve its conflict in {', '.join(marked)}. Edit those files "
                    "in its workspace (.path) and retry(), or send() it what to keep."
                )
            return f"Conflict markers remain in {', '.join(marked)}. Resolve them.", "engine"
        return await self._check(self.brief.check) if self.brief.check else None

    def _about_result(self) -> str | None:
        log = self.record.events([self.id], kinds=["value", "message"])
        if not any(event.kind == "value" for event in log):
            if self._rounds >= MAX_ROUNDS:
                raise InstanceFailed("It ended without submitting a valid result.")
            return prompts.NO_RESULT
        asked = (event for event in log if event.data.get("source") in (None, "user", "task"))
        return prompts.OLD_RESULT if [*asked][-1].kind == "message" and self._rounds == 1 else None

    async def _unresolved(self) -> list[str]:
        workspace, marked = self.workspace, []
        for path in self.state.details.get("conflicts", ()):
            with suppress(ToolError):
                if _MARKER.search(await workspace.read(await workspace.locate(path)) or b""):
                    marked.append(path)
        return marked

    async def _check(self, command: str) -> tuple[str, str] | None:
        if self.brief.by_model:
            try:
                await self.permit("check", action_for(self.workspace, command))
            except ToolError as denial:
                raise InstanceFailed(f"Its check was not run. {denial}") from None
        done = await self.run_check(self.workspace, command)
        if done.exit_code == 0:
            return None
        if self._rounds >= MAX_ROUNDS:
            raise InstanceFailed(
                f"The check still fails after {MAX_ROUNDS} rounds ({done.ending}): {command}\n"
                + clip(done.output, 2_000)
            )
        return prompts.check_failed(command, done.ending, done.output), "check"
