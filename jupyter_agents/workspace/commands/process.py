"""A running program, with everything that it starts."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, SubprocessStreamProtocol
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_LONGEST_LINE = 64 * 2**20
_ERRORS_KEPT = 4000

Streams = Literal["none", "output", "pipes"]  # output: stdout and stderr together, and no stdin


def kept(argv: Sequence[str], folder: Path) -> list[str]:
    """The command line that runs a program in a folder, and ends it when this process ends."""
    return [sys.executable, "-I", "-S", _KEEPER, str(os.getpid()), str(folder), *argv]


class _Protocol(SubprocessStreamProtocol):
    """Tells of the exit at once, where asyncio would wait until the output has been read."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit, asyncio.get_running_loop())
        self.exited, self.errors_closed = asyncio.Event(), asyncio.Event()
        self.errors = b""

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self.errors = (self.errors + data)[-_ERRORS_KEPT:]
        else:
            super().pipe_data_received(fd, data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        super().pipe_connection_lost(fd, exc)
        if fd == 2:
            self.errors_closed.set()

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()


class Process:
    def __init__(self, transport: asyncio.SubprocessTransport, protocol: _Protocol) -> None:
        self._transport, self._protocol = transport, protocol
        self.pid = transport.get_pid()  # of its keeper
        self.stdin, self.stdout = protocol.stdin, protocol.stdout

    @classmethod
    async def launch(
        cls, argv: Sequence[str], folder: Path, variables: Mapping[str, str], streams: Streams
    ) -> "Process":
        async def create() -> Process:
            transport, protocol = await asyncio.get_running_loop().subprocess_exec(
                lambda: _Protocol(_LONGEST_LINE if streams == "pipes" else 2**18),
                *kept(argv, folder),
                stdin=PIPE if streams == "pipes" else DEVNULL,
                stdout=DEVNULL if streams == "none" else PIPE,
                stderr=STDOUT if streams == "output" else PIPE,
                env=variables,
                cwd="/",  # the keeper is not sandboxed, so it must load nothing from a workspace
                start_new_session=True,  # out of reach of the kernel's interrupt
            )
            return cls(transport, protocol)

        # If cancelled, asyncio would kill the keeper and leave the program running.
        creating = asyncio.ensure_future(create())
        try:
            return await asyncio.shield(creating)
        except asyncio.CancelledError:
            await (await asyncio.shield(creating)).stop()
            raise

    @property
    def running(self) -> bool:
        return not self._protocol.exited.is_set()

    async def wait(self) -> int:
        """The exit code, once the program and all that it started have ended."""
        await self._protocol.exited.wait()
        return self._transport.get_returncode() or 0

    async def stop(self) -> None:
        if self._transport.get_returncode() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)
        await self.wait()
        self._transport.close()

    async def errors(self) -> str:
        """The end of what it has written to stderr."""
        if not self.running:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._protocol.errors_closed.wait(), 1)
        return self._protocol.errors.decode(errors="replace")
