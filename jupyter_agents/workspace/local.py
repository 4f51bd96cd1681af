"""A workspace on this machine."""

import asyncio
import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ..core.brief import Datum
from ..core.errors import ToolError
from ..core.text import Json
from ..core.work import Work
from .access import files
from .access.listing import Lister, outline
from .access.paths import Paths, below
from .access.search import search
from .base import Completed, Found, Location, Selection, Workspace
from .checkout import Checkout
from .commands.sandbox import sandbox_problem
from .commands.shell import Shell

if TYPE_CHECKING:
    from .kernels.kernel import Kernel


class LocalWorkspace(Workspace):
    def __init__(self, checkout: Checkout, *, sandbox: bool, data: Sequence[Datum] = ()) -> None:
        self.checkout = checkout
        self.shell = Shell(checkout, sandbox=sandbox)
        self._sandbox = sandbox
        self._data = data
        self._kernel: Kernel | None = None

    @property
    def work(self) -> Work:
        return self.checkout.work

    @property
    def unsandboxed(self) -> str | None:
        why = sandbox_problem() or (None if self._sandbox else "The sandbox is turned off.")
        if why and (live := self.checkout.live_inputs):
            return f"{why} These are the user's own files, not copies: {', '.join(live)}."
        return why

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self.checkout)

    async def locate(self, path: str, *, writing: bool = False) -> Location:
        # A few lstat calls, which cost less here than a hop to a thread would.
        named = self._paths.named(path)
        await self._ready(os.path.normpath(named))
        location = self._paths.resolve(named)
        if location.real != os.path.normpath(named):
            await self.checkout.ready()  # a link may lead to what is not in place yet
            location = self._paths.resolve(named)
        return self._paths.for_writing(path, location) if writing else location

    async def read(self, location: Location) -> bytes | None:
        return await asyncio.to_thread(files.read, self._paths.root, location)

    async def write(self, location: Location, content: bytes, *, replacing: bytes | None) -> None:
        if (await self.locate(location.path, writing=True)).real != location.real:
            raise ToolError(f"{location.path} now leads elsewhere, so nothing was written.")
        await self.checkout.before_write(location.path)
        root, inputs = self._paths.root, self.checkout.live_inputs
        if inputs:
            await asyncio.to_thread(files.unfold, root, location.path, inputs)
        await asyncio.to_thread(files.write, root, location, content, replacing)
        await self.checkout.after_write(location.path)

    async def why_unmerged(self, path: str) -> str | None:
        return await self.checkout.why_unmerged(path)

    async def list_files(self, selection: Selection, limit: int) -> Found:
        return await asyncio.to_thread(lambda: outline(Lister(self._paths, selection), limit))

    async def search(
        self, pattern: str, selection: Selection, *, ignore_case: bool, limit: int
    ) -> Found:
        return await asyncio.to_thread(
            lambda: search(Lister(self._paths, selection), pattern, ignore_case, limit)
        )

    async def run(
        self, command: str, *, timeout: float, network: bool = False, sandbox: bool = True
    ) -> Completed:
        await self.checkout.ready()
        return await self.shell.run(command, timeout=timeout, network=network, sandbox=sandbox)

    async def check(self, command: str, *, timeout: float) -> Completed:
        await self.checkout.ready()
        async with self.checkout.aside():
            return await self.shell.run(command, timeout=timeout)

    async def python(self, code: str, *, timeout: float) -> list[Json]:
        await self.checkout.ready()
        if self._kernel is None:
            from .kernels.kernel import Kernel

            self._kernel = Kernel(self.shell, self.checkout, self._data)
        return await self._kernel.execute(code, timeout)

    async def save(self) -> Work:
        return await self.checkout.save()

    async def close(self) -> None:
        kernel, self._kernel = self._kernel, None
        try:
            if kernel:
                await kernel.close()
        finally:
            await self.shell.close()

    async def _ready(self, path: str) -> None:
        if name := below(path, self._paths.root):
            await self.checkout.ready(None if name == "." else name)
