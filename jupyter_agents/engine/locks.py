"""A lock that holds among the tasks of one engine, and among processes."""

import asyncio
from pathlib import Path

from filelock import AsyncFileLock


class ProjectLock:
    def __init__(self, path: Path) -> None:
        self._turn = asyncio.Lock()
        self._file = AsyncFileLock(path, run_in_executor=False)

    async def __aenter__(self) -> None:
        await self._turn.acquire()
        try:
            await self._file.acquire()
        except BaseException:
            self._turn.release()
            raise

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._file.release()
        finally:
            self._turn.release()
