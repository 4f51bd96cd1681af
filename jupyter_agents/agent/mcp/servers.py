"""A project's servers, and their tools as ours."""

import asyncio
import hashlib
import importlib.util
import json
import math
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import Refused, ToolError
from ...core.requests import Action
from ...core.text import Json, clip, encodable
from ..tool import Call, Result, Tool
from . import config
from .config import Server
from .results import to_result

if TYPE_CHECKING:
    from .connection import Connection

Permit = Callable[[Action], Awaitable[None]]

_MISSING = "MCP servers need the mcp extra. Install it with: pip install 'mcp>=2'"
_REACH = "It runs outside the sandbox, with your rights, and sees your own files."
_MAX_NAME = 64


@dataclass
class _Slot:
    """One server as configured, and what came of starting it."""

    name: str
    server: Server
    approved: bool
    connection: "Connection | None" = None
    tools: list[Json] | None = None
    problem: str = ""
    retry_at: float = 0.0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Servers:
    def __init__(self, root: Path, configured: Mapping[str, Any] | None = None) -> None:
        self._root = root
        self._configured = config.from_setting({} if configured is None else configured)
        if self._configured and not _installed():
            raise Refused(_MISSING)
        # An edited entry is a new server. The old one stays for the instances that have it.
        self._slots: dict[tuple[str, str], _Slot] = {}
        self.problems: list[str] = []

    async def tools(self, permit: Permit) -> list[Tool]:
        """The tools of every server that works. What is wrong with the others is in `problems`."""
        named, problems = await asyncio.to_thread(config.from_project, self._root)
        servers = sorted(self._configured.items())
        servers += sorted(item for item in named.items() if item[0] not in self._configured)
        slots = [self._slot(name, server) for name, server in servers if not server.disabled]
        if slots and not _installed():
            self.problems = [*problems, _MISSING]
            return []
        for slot in slots:
            await self._approve(slot, permit)
        await asyncio.gather(*(self._start(slot) for slot in slots if slot.approved))
        self.problems = [*problems, *(slot.problem for slot in slots if slot.problem)]
        tools: dict[str, Tool] = {}
        for slot in slots:
            for definition in slot.tools or ():
                assert slot.connection
                name = _name(slot.name, definition["name"], tools)
                tools[name] = _tool(name, definition, slot.connection)
        return list(tools.values())

    async def close(self) -> None:
        """Stop every server, and forget which were approved and denied."""
        slots, self._slots = self._slots.values(), {}
        await asyncio.gather(*(slot.connection.close() for slot in slots if slot.connection))

    def _slot(self, name: str, server: Server) -> _Slot:
        slot = _Slot(name, server, approved=name in self._configured)
        return self._slots.setdefault((name, repr(server)), slot)

    async def _approve(self, slot: _Slot, permit: Permit) -> None:
        async with slot.lock:
            if slot.approved or slot.problem:
                return
            note = f"{config.FILE} names this as the MCP server {slot.name!r}. {_REACH}"
            subject = slot.server.subject
            try:
                await permit(
                    Action("mcp_server", "call", subject, ("external", "leave_sandbox"), note=note)
                )
            except ToolError as error:
                slot.problem = f"MCP server {slot.name!r} was not started. {error}"
            else:
                slot.approved = True

    async def _start(self, slot: _Slot) -> None:
        async with slot.lock:
            began = time.monotonic()
            if began < slot.retry_at:
                return
            module = await asyncio.to_thread(importlib.import_module, ".connection", __package__)
            slot.connection = slot.connection or module.Connection(
                slot.name, slot.server, self._root
            )
            try:
                listed = await slot.connection.list_tools()
            except ToolError as error:
                await slot.connection.close()
                slot.problem = str(error)
                # A quick failure is cheap to try again. A hang must not hold up every instance.
                slot.retry_at = began + 10 * (time.monotonic() - began)
            else:
                by_name = {definition["name"]: definition for definition in listed}
                slot.tools = [by_name[name] for name in sorted(by_name)]
                slot.problem, slot.retry_at = "", math.inf


def _installed() -> bool:
    return importlib.util.find_spec("mcp") is not None


def _name(server: str, tool: str, taken: Mapping[str, Tool]) -> str:
    """A name that the API takes, and that is the same in every kernel."""
    name = f"mcp__{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= _MAX_NAME and name not in taken:
        return name
    digest = hashlib.sha256(ascii((server, tool)).encode()).hexdigest()[:8]
    return f"{plain[: _MAX_NAME - 9]}_{digest}"


def _tool(name: str, definition: Json, connection: "Connection") -> Tool:
    async def run(arguments: Json, call: Call) -> Result:
        subject = json.dumps(arguments, ensure_ascii=False, sort_keys=True)
        await call.permit(Action(name, "call", encodable(subject), ("external",), note=_REACH))
        return await asyncio.to_thread(
            to_result, await connection.call(definition["name"], arguments)
        )

    # The API takes only a plain object at the top. The server still checks the rest.
    schema = {
        key: value
        for key, value in definition["inputSchema"].items()
        if key not in ("oneOf", "anyOf", "allOf")
    }
    description = encodable(clip(definition.get("description") or definition["name"], 2_000))
    return Tool(name, description, schema | {"type": "object"}, run)
