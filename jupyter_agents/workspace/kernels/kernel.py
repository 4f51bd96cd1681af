"""An instance's own Jupyter kernel, in its workspace and sandbox."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec

from ...core.brief import Datum
from ...core.errors import ToolError
from ...core.text import Json, clip
from .memory import Claim

if TYPE_CHECKING:
    from ..checkout import Checkout
    from ..commands.shell import Process, Shell

START_SECONDS = 600
GRACE_SECONDS = 30
EMPTY_KERNEL_BYTES = 250 << 20  # with pandas and matplotlib
MAX_REPLY_BYTES = 32 << 20
_HOST = Path(__file__).with_name("kernel_host.py")
_SETUP = """\
def _setup(root, project, files):
    import os, pickle, sys
    os.chdir(root)
    get_ipython().ask_exit = lambda: None  # a script's exit() would end it during a later cell
    for name, file in files.items():
        try:
            with open(file, "rb") as stream:
                for folder in pickle.load(stream):
                    own = root + folder.removeprefix(project)
                    if (folder + os.sep).startswith(project + os.sep) and own not in sys.path:
                        sys.path.append(own)
                globals()[name] = pickle.load(stream)
        except Exception as error:
            print(f"The data {name!r} could not be loaded: {error!r}", file=sys.stderr)
"""


class _Reply(msgspec.Struct):
    outputs: list[Json] = []
    ended: Literal["timeout", "died"] | None = None


class Kernel:
    """Started on first use, and again after a hang or a crash."""

    def __init__(self, shell: "Shell", checkout: "Checkout", data: Sequence[Datum]) -> None:
        self._shell, self._checkout, self._data = shell, checkout, data
        self._process: Process | None = None
        self._claim: Claim | None = None
        self._watch: asyncio.Task[None] | None = None
        self._evicted = False
        self._turn = asyncio.Lock()

    async def execute(self, code: str, timeout: float) -> list[Json]:
        """The cell's nbformat outputs. If the kernel had to go, the last of them says so."""
        async with self._turn:
            try:
                notices = [] if self._process else await self._start()
                reply = await self._exchange(code, timeout)
            except BaseException:
                await self.close()
                raise
            if reply.ended:
                await self.close()
                reply.outputs.append(self._restart_notice(reply.ended, timeout))
            return notices + reply.outputs

    async def close(self) -> None:
        process, claim, watch = self._process, self._claim, self._watch
        self._process = self._claim = self._watch = None
        if watch:
            watch.cancel()
        try:
            if process:
                await process.stop()
        finally:
            if claim:
                claim.release()

    async def _start(self) -> list[Json]:
        size = await asyncio.to_thread(self._data_size)
        claim = self._claim = Claim(EMPTY_KERNEL_BYTES + 2 * size)
        await claim.acquire()
        process = self._process = await self._shell.start(
            ["python", "-P", str(_HOST), str(self._checkout.scratch / "tmp")],
            readable=[_HOST, *(Path(datum.file) for datum in self._data)],
            env={"MPLBACKEND": "module://matplotlib_inline.backend_inline"},
            pipes=True,
        )
        claim.pid, self._evicted = process.pid, False
        self._watch = asyncio.create_task(self._give_way(claim, process))
        files = {datum.name: datum.file for datum in self._data}
        places = str(self._checkout.root), str(self._checkout.project), files
        reply = await self._exchange(f"{_SETUP}_setup(*{places!r})\ndel _setup", START_SECONDS)
        if reply.ended:
            cause = "memory ran out" if self._evicted else await process.errors()
            raise ToolError(f"The kernel did not start: {clip(cause, 2000) or reply.ended}")
        claim.loading = False
        return reply.outputs

    def _data_size(self) -> int:
        for datum in self._data:
            if not os.path.exists(datum.file):
                raise ToolError(f"The data {datum.name!r} is no longer stored. Report that.")
        return sum(os.path.getsize(datum.file) for datum in self._data)

    async def _give_way(self, claim: Claim, process: "Process") -> None:
        await claim.evicted()
        self._evicted = True
        await process.stop()
        claim.release()

    async def _exchange(self, code: str, timeout: float) -> _Reply:
        assert self._process and self._process.stdin and self._process.stdout
        requests, replies = self._process.stdin, self._process.stdout
        try:
            async with asyncio.timeout(timeout + GRACE_SECONDS):
                with suppress(OSError, EOFError, RuntimeError, msgspec.DecodeError):
                    requests.write(msgspec.json.encode({"code": code, "timeout": timeout}) + b"\n")
                    await requests.drain()
                    size = int.from_bytes(await replies.readexactly(4))
                    if size <= MAX_REPLY_BYTES:
                        return msgspec.json.decode(await replies.readexactly(size), type=_Reply)
        except TimeoutError:
            return _Reply(ended="timeout")
        return _Reply(ended="died")

    def _restart_notice(self, ended: str, timeout: float) -> Json:
        cause = f"The cell timed out after {timeout:g} s" if ended == "timeout" else "It crashed"
        if self._evicted:
            cause = "Memory was running out"
        data = ", but the data from your brief is loaded again" if self._data else ""
        text = f"The kernel was restarted. {cause}. Its variables are gone{data}."
        return {
            "output_type": "error",
            "ename": "KernelRestart",
            "evalue": text,
            "traceback": [text],
        }
