"""Runs an instance's commands and programs, in the sandbox where there is one."""

from __future__ import annotations

import asyncio
import os
import shutil
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import ToolError
from .base import Completed
from .commands import layer, settings, variables
from .commands.output import Output
from .commands.process import Process, Streams
from .commands.view import View, sockets
from .sandbox import confined, sandbox_problem, temp_inside

if TYPE_CHECKING:
    from .checkout import Checkout

__all__ = ["Process", "Shell"]

LONGEST_COMMAND = 128_000  # bytes; Linux takes no longer argument


class Shell:
    def __init__(self, checkout: Checkout, *, sandbox: bool) -> None:
        self._checkout = checkout
        self._sandbox = sandbox
        self._processes: set[Process] = set()
        self._setup: _Setup | None = None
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
                setup = self._setup = self._setup or _Setup(self._checkout)
                given = (
                    variables.for_commands(setup.root, setup.scratch, setup.layer)
                    | setup.settings.variables
                )
                if not (sandbox and self._sandbox) or sandbox_problem():
                    return argv, setup.root, given
                given = variables.for_sandbox(given, setup.home, network=network)
                given["TMPDIR"] = str(temp_inside(setup.temp))
                return *confined(argv, setup.view(readable, writable), network=network), given

        await self._checkout.ready()
        line, folder, given = await asyncio.to_thread(prepare)
        process = await Process.launch(line, folder, {**given, **env}, streams)
        self._processes = {other for other in self._processes if other.running} | {process}
        return process


class _Setup:
    """What commands need in the scratch folder. The first one makes it."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.root, self._project = checkout.root.resolve(), checkout.project.resolve()
        scratch = self.scratch = checkout.scratch.resolve()
        self.temp, self.home = scratch / "tmp", scratch / "home"
        self.temp.mkdir(parents=True, exist_ok=True)
        settings.furnish(self.home)
        self.settings = settings.Settings(self._project, scratch / "settings")
        self.layer = layer.Layer(self._project, self.root, scratch)
        self.layer.create()

    def view(self, readable: Sequence[Path], writable: Sequence[Path]) -> View:
        checkout, git_folders = self._checkout, [*filter(None, [self.settings.git_folder])]
        view = View(self.root, self.temp, copies=self.settings.without_logins())
        view.hide_the_private([*checkout.readable, *git_folders, *self.settings.readable])
        view.add("read", [checkout.project, checkout.root, checkout.scratch, *readable])
        view.add("write", [self.temp, self.home, self.layer.writable, *writable])
        # Only the file tools, which ask first, may change the project's own folder.
        if checkout.writable and self.root != self._project:
            view.add("write", [self.root])
            # A command may have put a link in the place of one, to have its target shown.
            frozen = (self.root / os.path.relpath(path, checkout.root) for path in checkout.frozen)
            view.add("read", [path for path in frozen if path.resolve() == path])
        view.add("hidden", self._secrets(view))
        view.add("hidden", [path for path in sockets() if view.around(path) == "read"])
        return view

    def _secrets(self, view: View) -> list[Path]:
        inputs = [path for path in self._checkout.readable if path not in self.root.parents]
        found = view.secrets_in([self._project, *inputs, *layer.editable_sources()])
        if self._project == Path.home().resolve():
            found += self._project.glob(".*")
        own = [path for path in found if self.root in path.parents]
        # Git would show a committed file anyway, and `git diff` fails on one that is hidden.
        shown = settings.tracked(self.root, own) if own else set()
        linked = {path.resolve() for path in self._checkout.readable}
        return [path for path in found if path not in shown and path.resolve() not in linked]
