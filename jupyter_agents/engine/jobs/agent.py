"""A job that one agent does in one workspace. It is that agent's `Host`."""

import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...agent import citations, prompts
from ...agent.inbox import post
from ...agent.interface import KEPT, Agent
from ...agent.loop import Loop
from ...agent.permissions import may_read
from ...agent.tool import Call, Tool
from ...agent.transcript import Transcript
from ...core.errors import InstanceFailed
from ...core.requests import Action
from ...core.state import State
from ...core.status import Status
from ...store.roles import project_instructions
from ...workspace.base import Workspace
from ..money.metering import meter_for
from ..thread import uninterrupted
from .base import Job

if TYPE_CHECKING:
    from ..engine import Engine

MAX_LIVE_CHARACTERS = 8_000


class AgentJob(Job):
    eager = False

    def __init__(self, engine: "Engine", state: State) -> None:
        super().__init__(engine, state)
        self._workspace: Workspace | None = None
        self._agent: Agent | None = None
        self._streamed: list[str] = []
        self._turns = 0
        self._began = 0.0

    @abstractmethod
    async def open_workspace(self) -> Workspace: ...

    @abstractmethod
    async def tools(self) -> list[Tool]: ...

    @abstractmethod
    def system_prompt(self) -> str: ...

    @abstractmethod
    def opening(self) -> str: ...

    @abstractmethod
    async def objection(self) -> tuple[str, str] | None:
        """Why an answer is not the end yet: a message for the agent, and its source."""

    async def converse(self) -> Status:
        self.begin()
        self._began = time.monotonic()
        await uninterrupted(self.enter_workspace())
        await self.engine.places.connect(self)
        self._agent = await self.make_agent()
        while True:
            report = await self._agent.run()
            if not (objection := await self.objection()):
                break
            post(self.record, self.id, *objection)
        results = partial(self.record.events, [self.id], kinds=["result"])
        checking = citations.check(report, self.workspace, may_read=self.may_read, results=results)
        if rows := await checking:
            invalid = [f"{row['path']}:{row['line']}" for row in rows if not row["valid"]]
            marks = {"invalid_citations": invalid or None}
            self.record.append(self.id, "citations", {"rows": rows}, details=marks)
        self.results["report"] = report
        return Status.DONE

    async def enter_workspace(self) -> None:
        workspace = self._workspace = await self.open_workspace()
        work, details = workspace.work, {"unsandboxed": workspace.unsandboxed}
        said = {"isolation": work.isolation, "why": work.why, "branch": work.branch}
        self.record.append(self.id, "workspace", said, work=work, details=details)

    async def make_agent(self) -> Agent:
        state, tools = self.state, await self.tools()
        settings = self.engine.settings
        model = settings.model_id(state.model)
        transcript = Transcript(self.record, self.id, model, settings.effort)
        if not transcript.opening:
            instructions = project_instructions(self.engine.root)
            system = prompts.with_instructions(self.system_prompt(), instructions)
            transcript.begin(system, [tool.definition for tool in tools], self.opening())
        meter = meter_for(self, model)
        return Loop(self, self.engine.model, meter, transcript, tools, state.turns)

    async def leave_workspace(self, *, keep_agent: bool = False) -> None:
        if self._agent and not keep_agent:
            agent, self._agent = self._agent, None
            await agent.close()
        if workspace := self._workspace:
            self._workspace = None
            await workspace.close()
            if workspace.work.isolation != "in_place":
                work = await workspace.save()
                said = {"head": work.head, "out_of_scope": work.out_of_scope, "links": work.links}
                self.record.append(self.id, "saved", said | {"text": work.left_out}, work=work)

    @property
    def workspace(self) -> Workspace:
        assert self._workspace
        return self._workspace

    def once(self, call: Call) -> str:
        """A name for a call that is the same when a restart makes it again, and only then."""
        return f"{self.id}:{self.state.turns}:{call.id}"

    async def permit(self, call: str, action: Action) -> None:
        await self.engine.desk.permit(self, call, action)
        self.engine.inputs.notice(self, action)

    @property
    def may_read(self) -> Callable[[str], bool]:
        return partial(may_read, deny=self.engine.denied, root=str(self.engine.root))

    async def ask(self, question: str, choices: Sequence[str] = ()) -> str:
        answer = await self.engine.desk.ask(self, "question", question, choices=choices)
        if answer.approved:
            return answer.text or "Yes."
        return f"The user declined to answer. {answer.text or 'Use your own judgement.'}"

    def begin_turn(self) -> None:
        settings = self.engine.settings
        if settings.max_turns and self._turns >= settings.max_turns:
            raise InstanceFailed(f"It reached the turn limit (max_turns={self._turns}). {KEPT}")
        self.check_time()
        self._turns += 1

    def check_time(self) -> None:
        settings = self.engine.settings
        worked = time.monotonic() - self._began - self.idle_seconds
        if settings.time_limit and worked > settings.time_limit:
            limit = f"time_limit={settings.time_limit:g} seconds"
            raise InstanceFailed(f"It reached the time limit ({limit}). {KEPT}")

    def text(self, piece: str) -> None:
        self._streamed.append(piece)

    def end_text(self) -> None:
        self._streamed.clear()

    @property
    def live_text(self) -> str:
        return "".join(self._streamed)[-MAX_LIVE_CHARACTERS:]

    def waiting(self, reason: str) -> None:
        self.end_text()
        self.record.append(self.id, "waiting", {"reason": reason}, activity=reason or "Thinking")
