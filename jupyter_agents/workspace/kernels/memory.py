"""Sharing out free memory among instances' kernels, so that the user's own is never at risk."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ...core.errors import ToolError

POLL_SECONDS = 0.2
PATIENCE_SECONDS = 1800  # the kernel that is in the way may be waiting for this one
# A container's limit, its use, and the part of that which is only file cache: cgroup 2, then 1.
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", ("inactive_file", "active_file")),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_inactive_file",)),
)


def measure(cgroups: Path = Path("/sys/fs/cgroup")) -> tuple[int, int]:
    """Free and total bytes, of the machine or of this process's container if that has less."""
    machine = psutil.virtual_memory()
    found = [(machine.available, machine.total)]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            for files in (files for files in _CGROUP_FILES if files[0] == controller):
                for folder in (own, *own.parents):
                    with suppress(OSError, ValueError):  # "max" where there is no limit
                        found.append(_cgroup(cgroups / controller / folder, *files[1:]))
    return min(found)


def _cgroup(folder: Path, limit: str, used: str, cache: tuple[str, ...]) -> tuple[int, int]:
    total = int((folder / limit).read_text())
    counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    cached = sum(int(counts.get(name, 0)) for name in cache)
    return total - int((folder / used).read_text()) + cached, total


def _spare() -> tuple[int, int]:
    """What is free beyond the reserve for the user, and that reserve."""
    free, total = measure()
    reserve = min(max(total // 10, 256 << 20), 4 << 30)
    return free - reserve, reserve


class Claim:
    """One kernel's share. Used only on the engine's loop."""

    def __init__(self, need: int) -> None:
        self.need = need
        self.pid: int | None = None
        self.loading = True  # so its need does not yet show in what is free

    async def acquire(self) -> None:
        """Wait for room, for as long as there is another kernel that will end and make some."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (spare := _spare()[0]) < self.need + sum(c.need for c in _claims if c.loading):
            if not _claims or time.monotonic() > deadline:
                raise ToolError(
                    f"There is too little free memory for a kernel: it needs {self.need >> 20} MB, "
                    f"and {max(spare, 0) >> 20} MB can be spared. Go on without it, or say so."
                )
            await asyncio.sleep(POLL_SECONDS)
        _claims.add(self)

    def release(self) -> None:
        _claims.discard(self)

    async def evicted(self) -> None:
        """Return once memory has nearly run out and this kernel is the largest."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            spare, reserve = _spare()
            if spare < -reserve // 2:
                claims = list(_claims)
                sizes = await asyncio.to_thread(list, map(_size, claims))
                if sizes and claims[sizes.index(max(sizes))] is self:
                    return


_claims: set[Claim] = set()


def _size(claim: Claim) -> int:
    size = 0
    with suppress(psutil.Error):
        for process in psutil.Process(claim.pid).children(recursive=True) if claim.pid else ():
            size += process.memory_info().rss
    return size
