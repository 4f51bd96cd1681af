"""The project as the source and the destination of work."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from msgspec.structs import replace

from ..core.brief import Brief
from ..core.errors import Error, Refused
from ..core.text import Json
from ..core.work import Clash, Merged, Patch, Work
from . import branches, disk
from .checkout import Checkout
from .checkouts import artifacts, lifecycle, reading, rebuilding, saving
from .checkouts.cleanup import Cleaned, Cleaner
from .checkouts.inputs import readable_in_place
from .checkouts.isolated import IsolatedCheckout
from .checkouts.managed import Managed, held, holding
from .checkouts.shared import SharedCheckout, SharedEdits
from .merging import landing, receipts, undo
from .merging.merge import Wanted, merge_all
from .versions.snapshot import Snapshot, take
from .versions.stores import Stores, repository_around

__all__ = ["Cleaned", "Folder", "Snapshot", "find_root"]

_LANES = min(4, os.cpu_count() or 1)  # workspaces that git works on at once
_DISK_LANES = 8  # folders that are deleted at once, which is mostly waiting for the disk

T = TypeVar("T")
R = TypeVar("R")


def find_root(start: Path) -> Path:
    """The repository around a folder, else the folder."""
    start = start.resolve()
    return repository_around(start) or start


class Folder:
    """It knows nothing of the record. `home` is the project's private folder."""

    def __init__(self, root: Path, home: Path) -> None:
        self._stores = Stores(root, home)
        self._snapshots: dict[tuple[tuple[str, ...], bool], asyncio.Task[Snapshot]] = {}
        self._one_snapshot = asyncio.Lock()
        # Checkouts queue here, and so leave threads free for the instances' first steps.
        self._turns = asyncio.Semaphore(_LANES)
        self._background: set[asyncio.Task[None]] = set()

    async def snapshot(self, *, link: Sequence[str] = (), copy: bool = False) -> Snapshot:
        """The project as it is now. Those who ask before one has begun share it."""
        key = (tuple(link), copy)

        async def begin() -> Snapshot:
            async with self._one_snapshot:
                del self._snapshots[key]
                return await asyncio.to_thread(self._take, *key)

        if key not in self._snapshots:
            self._snapshots[key] = asyncio.create_task(begin())
        return await asyncio.shield(self._snapshots[key])

    async def open(
        self,
        id: str,
        brief: Brief,
        snapshot: Snapshot | None,
        *,
        protected: bool,
        after: Sequence[Work] = (),
    ) -> Checkout:
        """Returns before the files are on disk. `protected`: a sandbox guards linked inputs."""
        builds = any(work.managed and work.files for work in after)
        if brief.isolation == "shared" or (brief.read_only and not builds):
            kind: Literal["in_place", "shared"] = "in_place" if brief.read_only else "shared"
            return self._in_project(Work(id, kind, scope=brief.path_scope), brief)
        taken = snapshot or await self.snapshot(link=brief.link, copy=brief.isolation == "copy")

        def start() -> Managed:
            base = rebuilding.base_after(self._stores, taken, after)
            return lifecycle.start(self._stores, id, brief, taken, base)

        return self._isolated(await asyncio.to_thread(start), brief, protected)

    async def reopen(self, work: Work, brief: Brief, *, protected: bool) -> Checkout:
        """The workspace as it was left, or rebuilt from its branch."""
        if not work.managed:
            return self._in_project(work, brief)
        managed = await asyncio.to_thread(lifecycle.reopen, self._stores, work.id)
        return self._isolated(managed, brief, protected)

    async def gone(self, work: Work) -> str | None:
        """Why `reopen` would be refused, if it would."""
        if not work.managed:
            return None
        try:
            await holding(self._stores, work.id, lifecycle.check_branch)
        except Refused as error:
            return str(error)
        return None

    async def salvage(self, work: Work) -> Work:
        """Commit what is unsaved in a workspace that no agent is using."""
        if work.isolation == "shared":
            return await asyncio.to_thread(SharedEdits(self._stores, work).save)
        return await self._holding(work, saving.save)

    async def salvage_all(self, works: Sequence[Work], *, thorough: bool = False) -> list[Work]:
        """The same for many. A `thorough` look at every file would take most of a merge's time."""

        def save(work: Work) -> Work:
            with suppress(Error, OSError):  # its saved work can be merged all the same
                if work.managed:
                    if thorough or not work.path:
                        with held(self._stores, work.id) as managed:
                            return saving.save(managed)
                    return lifecycle.save_if_stirred(self._stores, work.id)
            return work

        return await _in_lanes(save, works, _LANES)

    async def diff(self, works: Sequence[Work]) -> Patch:
        return await asyncio.to_thread(reading.diff, self._stores, works)

    async def review(self, works: Sequence[Work]) -> list[Json]:
        return await asyncio.to_thread(reading.describe, self._stores, works)

    async def clashes(self, works: Sequence[Work]) -> list[Clash]:
        return await asyncio.to_thread(reading.clashes, self._stores, works)

    async def merge(
        self,
        work: Work,
        message: str,
        *,
        paths: Sequence[str] | None = None,
        commit: bool = True,
        earlier: Sequence[Merged] = (),
        pending: Sequence[Work] = (),
    ) -> Merged:
        """Bring in the saved work, but for what `earlier` merges brought."""
        wanted = Wanted(work, message, earlier, paths)
        (result,) = await asyncio.to_thread(
            merge_all, self._stores, [wanted], commit=commit, pending=pending
        )
        if isinstance(result, Error):
            raise result
        return result

    async def merge_all(
        self, items: Sequence[tuple[Work, str, Sequence[Merged]]], pending: Sequence[Work] = ()
    ) -> list[Merged | Error]:
        """Merge in order, touching the user's files once."""
        wanted = [Wanted(*item) for item in items]
        return await asyncio.to_thread(
            merge_all, self._stores, wanted, commit=True, pending=pending
        )

    async def undo(self, merged: Merged, *, or_in_files: bool = False) -> None:
        """With `or_in_files`, a commit that cannot be reverted is only taken out of the files."""
        await asyncio.to_thread(undo.undo, self._stores, merged, or_in_files)

    async def stands(self, change: Merged | Work) -> bool:
        """Whether the project still has a merge, or a shared instance's edits."""

        def stands() -> bool:
            if isinstance(change, Work):
                return SharedEdits(self._stores, change).stand()
            standing = receipts.standing(self._stores, change.receipt["id"])
            key = change.receipt["key"]
            return any(r.key == key and r.complete >= change.complete for r in standing)

        return await asyncio.to_thread(stands)

    async def take_back(self, work: Work) -> Work:
        """Undo a shared instance's edits."""
        return await asyncio.to_thread(SharedEdits(self._stores, work).take_back)

    async def put_back(self, work: Work) -> Work:
        """Make again the edits that `take_back` undid."""
        return await asyncio.to_thread(SharedEdits(self._stores, work).put_back)

    async def recover(self) -> list[tuple[str, Merged]]:
        """Finish or roll back a merge that a kill cut short. Returns the latest merges, by id."""
        latest = await asyncio.to_thread(landing.recover, self._stores)
        return [(receipt.id, receipt.merged()) for receipt in latest]

    async def rebase(
        self, work: Work, *, onto: Sequence[Work] | None = None
    ) -> tuple[Work, list[str]]:
        """Move work onto the project as it is now, or `onto` other work. Returns the conflicts."""
        return await asyncio.to_thread(rebuilding.rebase, self._stores, work, onto)

    async def combine(self, id: str, works: Sequence[Work]) -> Work:
        """All the works as one, on a branch of its own."""
        return await asyncio.to_thread(rebuilding.combine, self._stores, id, works)

    async def hand_over(self, work: Work, to: str) -> tuple[Work, list[str], Merged]:
        """As `rebase`, for a copy of the work that belongs to the instance `to`."""
        return await asyncio.to_thread(rebuilding.hand_over, self._stores, work, to)

    async def release(self, work: Work) -> Work:
        """Drop the branch and free the workspace. The work can still be read and restored."""
        return await self._holding(work, lifecycle.release)

    async def release_all(
        self, works: Sequence[Work], on_edited: Callable[[str], Awaitable[None]] | None = None
    ) -> list[Work]:
        """The same for saved work. Workspaces are freed in the background, but for edited ones."""
        ids = [work.id for work in works if work.managed]
        retired = await asyncio.to_thread(lifecycle.retire_all, self._stores, ids)

        async def tidy() -> None:
            freed = await _in_lanes(partial(lifecycle.tidy, self._stores), ids, _LANES)
            for id, is_freed in zip(ids, freed, strict=True):
                if on_edited and not is_freed:
                    await on_edited(id)

        self._watch(asyncio.create_task(tidy()))
        return [retired.get(work.id, work) for work in works]

    async def is_released(self, work: Work) -> bool:
        return work.managed and await holding(self._stores, work.id, lambda m: m.note.released)

    async def reclaim(self, work: Work) -> Work | None:
        """Restore released work if its workspace is still there, and was edited by hand."""
        return await holding(self._stores, work.id, lifecycle.reclaim) if work.managed else None

    async def recount(self, work: Work) -> Work:
        """The work, with the `files` that are left after a merge or an undo."""
        return await self._holding(work, lifecycle.recount)

    async def restore(self, work: Work) -> Work:
        return await self._holding(work, lifecycle.revive)

    async def fetch(self, work: Work) -> list[Path]:
        """Copy the artifacts into the project, overwriting nothing."""
        return await asyncio.to_thread(artifacts.fetch, self._stores, work)

    async def unfetched(self, work: Work) -> list[str]:
        return await asyncio.to_thread(artifacts.unfetched, self._stores, work)

    async def branches(self) -> list[Json]:
        return await asyncio.to_thread(branches.describe, self._stores)

    async def switch(self, branch: str, *, create: bool, work: Work | None = None) -> Work | None:
        """Change the branch of the project's own checkout, or of `work`."""
        return await asyncio.to_thread(branches.switch, self._stores, branch, create, work)

    async def clean(self, keep: Callable[[], Collection[str]], *, now: bool) -> Cleaned:
        """Remove what is old, but nothing of the ids in `keep()`."""
        await self.close()
        await self.recover()
        cleaned = await asyncio.to_thread(Cleaner(self._stores, keep, now=now).run)
        await _in_lanes(disk.erase, cleaned.rubbish, _DISK_LANES)
        return cleaned

    async def close(self) -> None:
        """Wait for what goes on in the background."""
        await asyncio.gather(*map(asyncio.shield, self._background), return_exceptions=True)

    def _take(self, link: Sequence[str], copy: bool) -> Snapshot:
        with landing.project_lock(self._stores):  # never half of a merge
            return take(self._stores, link, copy)

    def _in_project(self, work: Work, brief: Brief) -> Checkout:
        stores = self._stores
        work = replace(work, path=str(stores.root))
        scratch = stores.home / "scratch" / work.id
        find_readable = partial(readable_in_place, stores, brief.link)
        if work.isolation == "shared":
            return SharedCheckout(stores, scratch, work, find_readable)
        return Checkout(stores.root, scratch, work, find_readable=find_readable)

    def _isolated(self, managed: Managed, brief: Brief, protected: bool) -> Checkout:
        checkout = IsolatedCheckout(
            self._stores, managed, self._turns, writable=not brief.read_only, protected=protected
        )
        self._watch(checkout.filling)
        return checkout

    def _watch(self, task: asyncio.Task[None]) -> None:
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def _holding(self, work: Work, action: Callable[[Managed], Work]) -> Work:
        return await holding(self._stores, work.id, action) if work.managed else work


async def _in_lanes(function: Callable[[T], R], items: Sequence[T], count: int) -> list[R]:
    """`map`, on at most `count` threads."""
    shares = (map(function, items[first::count]) for first in range(min(count, len(items))))
    lanes: list[list[R]] = await asyncio.gather(*(asyncio.to_thread(list, s) for s in shares))
    return [lanes[at % count][at // count] for at in range(len(items))]
