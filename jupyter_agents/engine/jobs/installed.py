"""The job of an instance that an installed agent does."""

import asyncio
import importlib
import json
import re

from msgspec.structs import replace

from ...agent import prompts
from ...agent.installed import launch, wording
from ...agent.installed.catalog import command_line
from ...agent.interface import Agent
from ...agent.permissions import decide
from ...agent.tools.submit_result import Returns
from ...agent.transcript import text_of
from ...core.errors import InstanceFailed
from ...core.requests import Action
from ...core.text import Json, clip
from ...store.ledger import Ledger
from ...store.roles import project_instructions
from ...workspace.local import LocalWorkspace
from ..installed_briefs import NEEDS_SANDBOX
from ..money.metering import ask_for_more
from ..money.spend import Shortfall
from . import dependencies
from .instance import MAX_ROUNDS, InstanceJob
from .member import MemberJob

_FENCE = re.compile(r"^ *```json\s*", re.MULTILINE | re.IGNORECASE)


class InstalledJob(InstanceJob):
    _invalid_results = 0

    async def take_slots(self) -> None:
        # This one first, so that those who wait for it hold no slot that ours could use.
        slots = self.engine.installed_slots
        await slots.take()
        self.held.callback(slots.give_back)
        await super().take_slots()

    async def make_agent(self) -> Agent:
        engine, workspace, agent = self.engine, self.workspace, self.brief.agent or ()
        if not isinstance(workspace, LocalWorkspace):
            raise InstanceFailed("An installed agent runs on this machine, not on a cluster.")
        if self.brief.read_only and workspace.unsandboxed:
            raise InstanceFailed(NEEDS_SANDBOX)
        command_line(agent)
        await asyncio.to_thread(importlib.import_module, "acp")  # it takes over a second
        from ...agent.installed.agent import InstalledAgent

        if not self.record.events([self.id], kinds=["message"]):
            self.record.append(self.id, "message", {"text": self.opening(), "source": "brief"})
        # It need not say what it reads, so its answer depends on the whole project.
        self.record.append(self.id, "inputs", {"everything": True})
        if workspace.work.isolation == "in_place":
            engine.inputs.started_from(self.id, engine.inputs.survey(self.made))
        process = await launch.start(workspace, agent, engine.settings.installed_access)
        return InstalledAgent(self, process, workspace.checkout.root)

    def opening(self) -> str:
        brief = self.brief
        more = [*dependencies.reports(self.record, brief), wording.working_rules(brief)]
        if brief.returns is not None:
            more.append(wording.result_wanted(brief.returns))
        text = prompts.opening(replace(brief, returns=None), more)
        return prompts.with_instructions(text, project_instructions(self.engine.root))

    async def objection(self) -> tuple[str, str] | None:
        if self.brief.returns is not None and (why := await self._take_result(self.brief.returns)):
            self._invalid_results += 1
            if self._invalid_results >= MAX_ROUNDS:
                raise InstanceFailed(f"It ended without a valid result. {why}")
            return wording.NO_RESULT.format(why=why), "engine"
        return await super().objection()

    async def _take_result(self, schema: Json) -> str | None:
        """Store the value that ends its report, or say what is wrong with it."""
        report = text_of(self.record.events([self.id], kinds=["reply"])[-1].data["content"])
        if not (fences := list(_FENCE.finditer(report))):
            return None if self.record.events([self.id], kinds=["value"]) else "There is none."
        kit = self.engine.kits.get(self.id)
        returns = (kit and kit.returns) or Returns.from_schema(schema)
        try:
            given, _ = json.JSONDecoder().raw_decode(report, fences[-1].end())
            value = await asyncio.to_thread(returns.accept, given)
        except Exception as error:  # the user's validators may raise anything
            return f"{clip(str(error), 2_000)}."
        self.record.append(self.id, "value", {"value": value})
        return None

    async def permit(self, call: str, action: Action) -> None:
        if action.kind == "command":
            # Its commands always have the network, so a rule that denies them that denies them.
            online = replace(action, risks=(*action.risks, "network"))
            if decide(online, ask="always", allow=(), deny=self.engine.denied).verdict == "deny":
                action = online
        try:
            await super().permit(call, action)
        except asyncio.CancelledError:  # the agent has stopped waiting for the answer
            self.record.withdraw_requests(self.id)
            self.engine.desk.reflect(self.id)
            raise

    def charge(self, used: Json, totals: Json) -> None:
        state, ledger, cost = self.state, Ledger(self.record), used.get("cost")
        tokens = {name: used.get(name, 0) for name in ("input_tokens", "output_tokens")}
        sums = {name: getattr(state, name) + count for name, count in tokens.items()}
        with self.record.transaction():
            if cost:
                hold = ledger.hold(self.engine.presence.name, self.batch, cost, 0)
                ledger.settle(hold, self.batch, cost, 0)
                sums["cost"] = (state.cost or 0) + cost
            self.record.append(self.id, "usage", {"cost": cost, **tokens, "totals": totals}, **sums)

    async def afford(self) -> None:
        while shortfall := self._used_up():
            await ask_for_more(self, shortfall)

    def _used_up(self) -> Shortfall | None:
        with self.record.transaction():
            accounts = Ledger(self.record).dollars(self.batch, self.engine.settings.daily_limit)
        for kind, limit, spent, _ in accounts:
            if limit is not None and spent >= limit:
                return Shortfall(kind, limit, spent, 0.0)
        return None


class InstalledMemberJob(InstalledJob, MemberJob):
    """One that works in a run."""
