"""One instance's folder."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from ..core.work import Work


class Checkout:
    """The project's own folder, read-only. The kinds that can be written derive from it."""

    def __init__(
        self,
        project: Path,
        scratch: Path,
        work: Work,
        *,
        find_readable: Callable[[], Sequence[Path]] = tuple,
    ) -> None:
        self.project = project
        self.root = Path(work.path or project)
        self.scratch = scratch  # private, and outside `root`
        self.work = work
        self.scope = work.scope
        self.writable = False
        self.git_env: Mapping[str, str] = {}  # aims git at `root` without trusting what is in it
        self.frozen: Sequence[Path] = ()  # inside `root`, for the sandbox to keep read-only
        self.hidden: Sequence[Path] = ()  # further folders for the sandbox to hide
        # These two are complete once `ready()` has returned.
        self.readable: Sequence[Path] = ()  # outside `root`, for the sandbox to show
        self.live_inputs: Sequence[str] = ()  # linked, not copied
        self._find_readable = find_readable

    async def ready(self, path: str | None = None) -> None:
        """Return when that path, or everything, is on disk."""
        if path is None and not self.readable:
            self.scratch.mkdir(parents=True, exist_ok=True)
            self.readable = await asyncio.to_thread(self._find_readable)

    async def before_write(self, path: str) -> None:
        """Hear that a file tool is about to write this path."""

    async def after_write(self, path: str) -> None:
        """Hear that it has."""

    async def why_unmerged(self, path: str) -> str | None:
        """Why a merge would not bring the file at this path, and what to do."""
        return None

    async def save(self) -> Work:
        """Commit the changes so far."""
        return self.work

    @asynccontextmanager
    async def aside(self) -> AsyncIterator[None]:
        """What is written inside this is never committed."""
        yield
