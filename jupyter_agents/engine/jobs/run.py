"""A run's job: get a plan, start its team, gather their work and check the whole."""

import asyncio
import math
from typing import TYPE_CHECKING

import msgspec

from ...agent import lead_prompts
from ...core.brief import Brief
from ...core.errors import InstanceFailed
from ...core.role import Role
from ...core.state import State
from ...core.status import FINISHED, STOPPED, Status
from ...core.text import Json, clip, counted
from ...store.roles import Roles
from ...workspace.folder import Snapshot
from .. import plans, teams
from ..intake import enrol
from ..slots import Slots
from ..starting import Start
from ..thread import uninterrupted
from ..waiting import Watch
from .base import Job
from .kit import Kit

if TYPE_CHECKING:
    from ..engine import Engine


class RunJob(Job):
    def __init__(self, engine: "Engine", state: State) -> None:
        super().__init__(engine, state)
        self.slots = Slots(lambda: self.brief.options["max_parallel"])
        self._again = "gathered" in state.details
        self.gathering = asyncio.Lock()
        self._snapshot: asyncio.Future[Snapshot] | None = None

    async def work(self) -> Status:
        options = self.brief.options
        teams.form(self.record, self.id, options["links"])
        if not self.state.details.get("plan"):
            self.begin(Status.PLANNING)
            plan = options.get("plan") or await self._get_plan()
            self.record.append(self.id, "plan", {"tasks": plan}, details={"plan": plan})
        if not (options["start"] or self.state.details.get("started")):
            return Status.PLANNED
        self.begin()
        self._start_team()
        await self._await_team()
        members = [s for s in self.record.select(parent=self.id) if s.role != plans.PLANNER]
        if stopped := [s for s in members if s.status in STOPPED]:
            causes = (f"{s.name} is {s.status}. {s.error or ''}" for s in stopped[:10])
            raise InstanceFailed("\n".join([*causes, "retry() goes on from there."]))
        if self._again:
            await uninterrupted(self.engine.commands.save_edits([self.id]))
        await self._check()
        self.results["report"] = "\n\n".join(
            f"## {s.name}\n\n{s.report}" for s in members if s.report
        )
        return Status.NEEDS_REVIEW

    async def wind_up(self, status: Status) -> None:
        await self.stop_members(status)

    async def _get_plan(self) -> list[Json]:
        options, engine = self.brief.options, self.engine
        returns = plans.plan_type(engine, options)
        told = (
            lead_prompts.planner(options["max_agents"]),
            lead_prompts.roles(Roles(engine.root).all()),
        )
        planner = self._coordinator() or self._enrol_coordinator(told, returns.schema)
        engine.kits[planner.id] = Kit(returns)
        if planner.status in STOPPED:
            engine.launch(planner)
        elif planner.busy and planner.id not in engine.jobs:
            engine.run(planner)
        await self._await_team()
        if (planner := self.record.state(planner.id)).status not in FINISHED:
            raise InstanceFailed(
                f"There is no plan: the planner is {planner.status}. {planner.error or ''}"
            )
        value = self.record.events([planner.id], kinds=["value"])[-1].data["value"]
        return plans.checked(engine, value["tasks"], options)

    def _coordinator(self) -> State | None:
        return next(iter(self.record.select(parent=self.id, name=teams.COORDINATOR)), None)

    def _enrol_coordinator(self, told: tuple[str, ...], returns: Json | None) -> State:
        brief = Brief(
            self.brief.outcome,
            read_only=True,
            name=teams.COORDINATOR,
            role=Role(plans.PLANNER),
            model=self.brief.model,
            returns=returns,
            team=self.id,
            context=told,
        )
        # With no plan to make, it sleeps, at no cost, until someone writes to it.
        status = Status.QUEUED if returns else Status.DONE
        return enrol(self.engine, brief, self.batch, parent=self.id, status=status)

    def _start_team(self) -> None:
        engine, record = self.engine, self.record
        plan = self.state.details["plan"]
        with record.transaction():
            if not plan[0].get("instance"):
                self._enrol_team(plan)
            members = record.select(parent=self.id)
        for state in members:
            if state.status in (Status.INTERRUPTED, Status.BLOCKED):
                engine.launch(state)
            elif state.busy and state.id not in engine.jobs:
                engine.run(state)

    def _enrol_team(self, plan: list[Json]) -> None:
        options = self.brief.options
        ids: dict[str, str] = {}
        if not self._coordinator():
            tasks = "\n".join(f"- {task['id']}: {task['outcome']}" for task in plan)
            self._enrol_coordinator((lead_prompts.COORDINATOR, tasks), None)
        # A check is the user's own only if no planner had a hand in the plan.
        shared = {"goal": self.brief.outcome, "team": self.id, "by_model": "plan" not in options}
        for task in plans.in_order(plan):
            after = tuple(ids[other] for other in task["depends_on"])
            brief = plans.brief_for(self.engine, task, options, after=after, **shared)
            ids[task["id"]] = enrol(self.engine, brief, self.batch, parent=self.id).id
        plan = [task | {"instance": ids[task["id"]]} for task in plan]
        self.record.append(self.id, "plan", {"tasks": plan}, details={"plan": plan})

    async def _await_team(self) -> None:
        while busy := list(self.record.busy(parent=self.id)):
            reason = f"Waiting on {counted(len(busy), 'instance')}"
            self.record.append(
                self.id, "waiting", {"reason": reason}, details={"awaiting": busy}, activity=""
            )
            await Watch(self.engine, busy).pause(math.inf)
        self.record.append(self.id, "waiting", {"reason": ""}, details={"awaiting": None})

    async def snapshot(self) -> Snapshot:
        """The one state of the project that all of its instances start from."""
        self._snapshot = self._snapshot or asyncio.ensure_future(self._take_snapshot())
        return await asyncio.shield(self._snapshot)

    async def _take_snapshot(self) -> Snapshot:
        for event in self.record.events([self.id], kinds=["snapshot"]):
            return msgspec.convert(event.data, Snapshot)
        start = Start(self.engine, self.brief)
        snapshot, survey = await start.snapshot, await start.survey
        self.record.append(self.id, "snapshot", snapshot, details={"survey": survey})
        return snapshot

    async def _check(self) -> None:
        if not (command := self.brief.check):
            return
        places, work = self.engine.places, self.state.work
        if work:
            workspace = await places.reopen(work, self.brief)
        else:
            workspace = await places.open(self.id, self.brief, await self.snapshot())
        try:
            done = await self.run_check(workspace, command)
        finally:
            await uninterrupted(workspace.close())
            self.record.append(self.id, "saved", {"head": workspace.work.head}, work=workspace.work)
        if done.exit_code != 0:
            raise InstanceFailed(
                f"The check fails on the combined work: {command}\n{clip(done.output, 2_000)}\n"
                "send() a fix to one of run.instances, and the run checks again."
            )
