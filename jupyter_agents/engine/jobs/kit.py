"""Which tools an instance gets."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from ...agent import tools as built_in
from ...agent.tool import Call, Result, Tool
from ...agent.tools.run_python import run_python
from ...agent.tools.submit_result import Returns, submit_result
from ...core.errors import InstanceFailed, ToolError
from ...core.text import Json
from .. import teams

if TYPE_CHECKING:
    from .agent import AgentJob

MAX_INVALID_RESULTS = 4
TOOL_NAMES = [t.name for t in (*built_in.READ, *built_in.WRITE, built_in.run_command, run_python)]


@dataclass(frozen=True)
class Kit:
    """The parts of a spawn that live only in the kernel that made it."""

    returns: Returns | None = None
    functions: tuple[Tool, ...] = ()
    fingerprint: str = ""  # of the functions' code


class Outfit:
    def __init__(self, job: "AgentJob", kit: Kit | None) -> None:
        self._job, self._kit = job, kit or Kit()
        self._invalid: list[str] = []

    async def tools(self) -> list[Tool]:
        brief = self._job.brief
        tools = [*built_in.READ, *(() if brief.read_only else built_in.WRITE)]
        if brief.isolation != "shared":
            tools += [built_in.run_command, run_python, *self._kit.functions]
            tools += await self._mcp_tools()
        if brief.role and brief.role.tools is not None:
            tools = [tool for tool in tools if tool.name in brief.role.tools]
        if brief.returns is not None:
            tools.append(self._submit_tool(self._kit.returns or Returns.from_schema(brief.returns)))
        if brief.team:
            tools.append(teams.message_tool(self._job))
        return tools

    async def _mcp_tools(self) -> list[Tool]:
        job, servers = self._job, self._job.engine.servers
        tools = await servers.tools(partial(job.engine.desk.permit, job, "mcp"))
        for problem in servers.problems:
            job.record.append(job.id, "note", {"text": problem})
        return tools

    def raise_if_hopeless(self) -> None:
        if len(self._invalid) >= MAX_INVALID_RESULTS:
            raise InstanceFailed(
                f"Its result was invalid {len(self._invalid)} times. {self._invalid[-1]}"
            )

    def _submit_tool(self, returns: Returns) -> Tool:
        validating = submit_result(returns)

        async def run(given: Json, call: Call) -> Result:
            try:
                result = await validating.run(given, call)
            except ToolError as error:
                self._invalid.append(str(error))
                raise
            self._invalid.clear()
            self._job.record.append(self._job.id, "value", {"value": result.display.pop("value")})
            return result

        return replace(validating, run=run)
