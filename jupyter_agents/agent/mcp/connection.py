"""One server's process or connection. Importing this needs the `mcp` extra."""

import asyncio
import logging
import math
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import anyio
import httpx2
import mcp
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED

from ...core.errors import ToolError
from ...core.text import Json, headline
from ...workspace.commands.process import kept
from .config import Server

START_SECONDS = 60.0
CALL_SECONDS = 600.0
MAX_TOOLS = 500
_MAX_BYTES = 100_000_000

# Without a handler, its tracebacks would land in whichever cell ran last.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    """Starts on first use, and again after the server has died."""

    def __init__(self, name: str, server: Server, root: Path) -> None:
        self._name = name
        self._server = server
        self._root = root
        self._lock = asyncio.Lock()
        self._session: _Session | None = None

    async def list_tools(self) -> list[Json]:
        session = await self._open()
        tools: list[Json] = []
        cursors: list[str | None] = [None]
        while len(tools) <= MAX_TOOLS and len(cursors) <= MAX_TOOLS:
            page = await self._ask(session, "list_tools", START_SECONDS, cursor=cursors[-1])
            tools += page["tools"]
            if not (cursor := page.get("nextCursor")) or cursor in cursors:
                return tools
            cursors.append(cursor)
        raise ToolError(f"MCP server {self._name!r} has more than {MAX_TOOLS} tools.")

    async def call(self, tool: str, arguments: Json) -> Json:
        session = await self._open()
        return await self._ask(session, "call_tool", CALL_SECONDS, name=tool, arguments=arguments)

    async def close(self) -> None:
        if session := self._session:
            await session.close()

    async def _open(self) -> "_Session":
        async with self._lock:
            if not self._session or self._session.closing.is_set():
                await self.close()
                self._session = _Session(self._server, self._root)
            session = self._session
            await session.started.wait()
            if session.client is None:
                raise ToolError(f"MCP server {self._name!r} did not start: {session.failure}")
            return session

    async def _ask(self, session: "_Session", method: str, seconds: float, **given: Any) -> Json:
        server = f"MCP server {self._name!r}"
        try:
            async with asyncio.timeout(seconds):
                result = await getattr(session.client, method)(**given)
        except TimeoutError:
            raise ToolError(f"{server} gave no answer in {seconds:g} seconds.") from None
        except Exception as error:  # whatever a server does, only this call fails
            lost = isinstance(error, mcp.MCPError) and error.code == CONNECTION_CLOSED
            if not (lost or session.closing.is_set()):
                raise ToolError(f"{server} answered with an error: {_cause(error)}") from None
            await session.close()
            raise ToolError(
                f"{server} stopped, so the outcome of this call is unknown. "
                f"The next call starts it again. {session.failure}".strip()
            ) from None
        dumped: Json = result.model_dump(by_alias=True, exclude_none=True, mode="json")
        return dumped


class _Session:
    """One run of a server. The client must be entered and left by one task, so it has its own."""

    def __init__(self, server: Server, root: Path) -> None:
        self.client: mcp.Client | None = None
        self.failure = ""
        self.started = asyncio.Event()
        self.closing = asyncio.Event()
        self._limit = anyio.CancelScope(deadline=anyio.current_time() + START_SECONDS)
        self._task = asyncio.create_task(self._run(server, root))

    async def close(self) -> None:
        self.closing.set()
        if not self.started.is_set():
            self._limit.cancel()
        await asyncio.wait([self._task])

    async def _run(self, server: Server, root: Path) -> None:
        with tempfile.TemporaryFile("a+") as log:
            try:
                with self._limit:
                    async with _client(server.expanded(), root, log) as self.client:
                        self._limit.deadline = math.inf
                        self.started.set()
                        await self.closing.wait()
                if self._limit.cancelled_caught:
                    self.failure = f"no answer in {START_SECONDS:g} seconds."
            except Exception as error:
                self.failure = _cause(error)
            finally:
                size = os.fstat(log.fileno()).st_size
                if said := os.pread(log.fileno(), 500, max(0, size - 500)).strip():
                    self.failure = f"{self.failure} It printed: {said.decode(errors='replace')}"
                self.closing.set()
                self.started.set()


@asynccontextmanager
async def _client(server: Server, root: Path, log: TextIO) -> AsyncIterator[mcp.Client]:
    async with AsyncExitStack() as stack:
        transport: Any
        if server.command:
            # A server that was installed beside the kernel is found, activated or not.
            path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
            command, *args = kept([server.command, *server.args], root)
            env = {"PATH": path} | server.env
            parameters = mcp.StdioServerParameters(command=command, args=args, env=env)
            transport = stdio_client(parameters, log)
        elif server.type == "sse":
            transport = sse_client(
                server.url,
                server.headers,
                sse_read_timeout=CALL_SECONDS,
                max_sse_event_size=_MAX_BYTES,
            )
        else:
            timeout = httpx2.Timeout(START_SECONDS, read=CALL_SECONDS)
            http = httpx2.AsyncClient(headers=server.headers, timeout=timeout)
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                server.url, http_client=http, max_sse_event_size=_MAX_BYTES
            )
        yield await stack.enter_async_context(mcp.Client(transport, cache=None))


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPStatusError):  # its text has the URL, which can hold a key
        return f"HTTP {error.response.status_code}."
    return headline(str(error) or type(error).__name__, 2_000).rstrip(".") + "."
