"""A task's job: one turn of its lead, in the project folder."""

import math
from typing import TYPE_CHECKING

import msgspec

from ...agent import lead_prompts
from ...agent.inbox import Inbox
from ...agent.tool import Tool
from ...core.state import State
from ...core.status import Status
from ...core.work import Merged
from ...store.roles import Roles
from ...workspace.base import Workspace
from ..steps import Step, add_step, steps_of
from ..thread import uninterrupted
from .agent import AgentJob
from .crew import Crew
from .kit import Outfit
from .lead_tools import lead_tools

if TYPE_CHECKING:
    from ..engine import Engine


class TaskJob(AgentJob):
    """It takes no slot, so that a full project cannot keep a lead from its own instances."""

    def __init__(self, engine: "Engine", state: State) -> None:
        super().__init__(engine, state)
        self.crew = Crew(self)
        self._reminded = False
        self._resumed = state.status == Status.INTERRUPTED
        self._turn: int = state.details.get("turn", 0)

    async def work(self) -> Status:
        await uninterrupted(self._close_edits())
        asked = any(
            letter.data["source"] == "user" for letter in Inbox(self.record, self.id).unread()
        )
        if not self._turn or (asked and not self._resumed):
            self._turn += 1
            marks = {"turn": self._turn, "rewound": None}
            self.record.append(self.id, "turn", {"turn": self._turn}, details=marks)
        await self.crew.bring_back()
        return await self.converse()

    async def wind_up(self, status: Status) -> None:
        await self.stop_members(status)
        await self.leave_workspace()
        await self.engine.inputs.settle(self.id)
        await self._close_edits()

    async def open_workspace(self) -> Workspace:
        brief = msgspec.structs.replace(
            self.brief, isolation=None if self.brief.read_only else "shared"
        )
        return await self.engine.places.open(f"{self.id}-{self.state.rev}", brief, None)

    async def merge(self, id: str, *, commit: bool) -> Merged:
        return await uninterrupted(self._merge(id, commit))

    async def _merge(self, id: str, commit: bool) -> Merged:
        # Edits and merges are kept as separate steps, so that rewind can go back through them.
        if (await self.workspace.save()).files:
            await self.leave_workspace(keep_agent=True)
            await self.engine.inputs.settle(self.id)
            await self._close_edits()
            await self.enter_workspace()
        merged = await self.engine.commands.merge(id, commit=commit)
        if all(step.merged != merged for step in steps_of(self.state)):  # else nothing was left
            left = await self.engine.inputs.digests(merged.files)
            add_step(self.record, self.id, Step(self._turn, left, instance=id, merged=merged))
        return merged

    async def _close_edits(self) -> None:
        if (work := self.state.work) and work.files:
            left = await self.engine.inputs.digests(file.path for file in work.files)
            add_step(self.record, self.id, Step(self._turn, left, edits=work), work=None)

    async def tools(self) -> list[Tool]:
        return [*await Outfit(self, None).tools(), *lead_tools(self)]

    def system_prompt(self) -> str:
        return lead_prompts.lead(read_only=self.brief.read_only)

    def opening(self) -> str:
        return f"{self.brief.outcome}\n\n{lead_prompts.roles(Roles(self.engine.root).all())}"

    async def objection(self) -> tuple[str, str] | None:
        if not (unheard := self.crew.unheard()):
            return None
        if not self._reminded:
            self._reminded = True
            lines = [f"- {state.id} ({state.name}): {state.status}" for state in unheard]
            return lead_prompts.reminder(lines), "engine"
        outcomes = await self.crew.hear_from([state.id for state in unheard], math.inf)
        return f"{outcomes}\n\nNow give your whole answer.", "engine"
