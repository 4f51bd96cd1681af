"""Runs an instance's commands and programs, in the sandbox where there is one."""

from __future__ import annotations

import asyncio
import shutil
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import ToolError
from ..base import Completed
from . import variables
from .output import Output
from .process import Process, Streams
from .sandbox import confined, sandbox_problem, temp_inside
from .setup import Setup

if TYPE_CHECKING:
    from ..checkout import Checkout

__all__ = ["Process", "Shell"]

LONGEST_COMMAND = 128_000  # bytes; Linux takes no longer argument


class Shell:
    def __init__(self, checkout: Checkout, *, sandbox: bool) -> None:
        self._checkout = checkout
        self._sandbox = sandbox
        self._processes: set[Process] = set()
        self._setup: Setup | None = None
        self._lock = threading.Lock()

    async def run(
        self, command: str, *, timeout: float, network: bool = False, sandbox: bool = True
    ) -> Completed:
        """Run a command to its end. Whatever ends it also ends every process that it started."""
        if "\0" in command:
            raise ToolError("A command cannot hold a NUL character. Write it as \\0 for printf.")
        if len(command.encode(errors="replace")) > LONGEST_COMMAND:
            raise ToolError("The command is over 128 kB. Write it to a file, and run that.")
        argv = [shutil.which("bash") or "/bin/sh", "-c", command]
        process = await self._launch(argv, "output", {"MPLBACKEND": "Agg"}, network, sandbox)
        assert process.stdout
        output, exit_code = Output(self._checkout.scratch / "output"), None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    if not await output.read(process.stdout):
                        await process.stop()
                    exit_code = await process.wait()
        finally:
            await process.stop()
        return Completed(exit_code, output.text())

    async def start(
        self,
        argv: Sequence[str],
        *,
        network: bool = False,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        env: Mapping[str, str] | None = None,
        pipes: bool = False,
    ) -> Process:
        """Start a program that runs until it is stopped, or the shell is closed."""
        streams: Streams = "pipes" if pipes else "none"
        return await self._launch(argv, streams, env or {}, network, True, readable, writable)

    async def close(self) -> None:
        await asyncio.gather(*(process.stop() for process in self._processes))

    async def _launch(
        self,
        argv: Sequence[str],
        streams: Streams,
        env: Mapping[str, str],
        network: bool,
        sandbox: bool,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
    ) -> Process:
        def prepare() -> tuple[Sequence[str], Path, dict[str, str]]:
            with self._lock:
                setup = self._setup = self._setup or Setup(self._checkout)
                given = variables.for_commands(setup.root, setup.scratch, setup.layer)
                given |= setup.settings.variables
                if not (sandbox and self._sandbox) or sandbox_problem():
                    return argv, setup.root, given
                view = setup.view(readable, writable)
                given = variables.for_sandbox(given, setup.home, temp_inside(view), network=network)
                return *confined(argv, view, network=network), given

        await self._checkout.ready()
        line, folder, given = await asyncio.to_thread(prepare)
        process = await Process.launch(line, folder, {**given, **env}, streams)
        self._processes = {other for other in self._processes if other.running} | {process}
        return process
