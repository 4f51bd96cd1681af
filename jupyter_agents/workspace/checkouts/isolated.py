"""The checkout of an instance that has a worktree or a managed copy."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from ...core.work import Work
from .. import disk
from ..checkout import Checkout
from ..litter import is_litter
from ..versions.stores import Stores
from . import filling, saving
from .managed import EVERYTHING, Managed, holding


class IsolatedCheckout(Checkout):
    """It starts to fill at once, taking its turn among `turns`."""

    def __init__(
        self,
        stores: Stores,
        managed: Managed,
        turns: asyncio.Semaphore,
        *,
        writable: bool,
        protected: bool,
    ) -> None:
        super().__init__(stores.root, managed.scratch, managed.work)
        self.writable = writable
        self._stores, self._turns, self._protected = stores, turns, protected
        self._prefix = managed.store.prefix
        self._present: tuple[str, ...] = ()
        git = managed.git
        self.git_env = {
            "GIT_DIR": str(git.git_dir) if git else "/dev/null",
            "GIT_WORK_TREE": str(managed.files),
            "GIT_INDEX_FILE": str(managed.site.index),
        }
        self._shown = [managed.store.top, *([git.common] if git else [])]
        if self._prefix:
            self._shown.append(managed.files)
        elif managed.git_dir:
            self.frozen = [managed.files / ".git"]
        self.readable = self._shown
        self._completing: asyncio.Task[None] | None = None
        self.filling = self._start(whole=False)

    async def ready(self, path: str | None = None) -> None:
        await asyncio.shield(self.filling)
        if not disk.within("" if path is None else self._prefix + path, self._present):
            self._completing = self._completing or self._start(whole=True)
        if self._completing and self._present != EVERYTHING:
            await asyncio.shield(self._completing)

    async def before_write(self, path: str) -> None:
        def remember(managed: Managed) -> None:
            managed.note.written.add(self._prefix + path)
            managed.update()

        if is_litter(path):
            await holding(self._stores, self.work.id, remember)

    async def why_unmerged(self, path: str) -> str | None:
        return await holding(
            self._stores,
            self.work.id,
            lambda managed: saving.why_unmerged(managed, self._prefix + path),
        )

    async def save(self) -> Work:
        self.work = await holding(self._stores, self.work.id, saving.save)
        return self.work

    @asynccontextmanager
    async def aside(self) -> AsyncIterator[None]:
        await self.ready()
        await holding(self._stores, self.work.id, saving.begin_aside)
        try:
            yield
        finally:
            await holding(self._stores, self.work.id, saving.end_aside)

    def _start(self, *, whole: bool) -> asyncio.Task[None]:
        task = asyncio.create_task(self._fill(whole))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # `ready` tells
        return task

    async def _fill(self, whole: bool) -> None:
        def fill(managed: Managed) -> Managed:
            filling.fill(managed, whole=whole, protected=self._protected)
            return managed

        async with self._turns:
            managed = await holding(self._stores, self.work.id, fill)
        laid = managed.note.laid
        self._present = managed.note.present
        self.live_inputs = sorted(map(managed.store.shown, laid.live))
        self.readable = [*self._shown, *map(Path, sorted(laid.targets))]
