"""Commands for looking at work, and taking in what the user has edited in it by hand."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from ...core.errors import MergeConflict
from ...core.state import State
from ...core.status import Status
from ...core.text import Json, listed
from ...core.work import Clash, Patch, Work
from ...store.database import AMONG, encode
from ..gathering import gather
from ..steps import works_of
from ..waiting import family
from .base import READY, SETTLED, Base


class Reviewing(Base):
    async def diff(self, ids: Sequence[str]) -> Patch:
        return await self._engine.folder.diff(await self._to_show(ids))

    async def review(self, ids: Sequence[str]) -> list[Json]:
        return await self._engine.folder.review(await self._to_show(ids))

    async def _to_show(self, ids: Sequence[str]) -> list[Work]:
        """Finished work is saved first, so that a merge brings all that the user has seen."""
        if any(work.managed and not work.why for work in works_of(self._record, ids)):
            self._engine.refuse_if_gone()  # its versions are in the repository
        async with self._exclusive:
            saved = await self._take_hand_edits(ids)
            for run in self._record.select(id=ids, kind="run", status=READY):
                with suppress(MergeConflict):  # a merge says so
                    await self._gather_hand_edits(run)
        return [
            replace(work, path=None) if work.id in saved else work  # no second look
            for work in works_of(self._record, ids)
        ]

    async def save_edits(self, ids: Sequence[str]) -> None:
        """Take in the user's edits by hand, before a job builds on these or checks them."""
        async with self._exclusive:
            await self._take_hand_edits(ids, thorough=len(ids) == 1)
            for run in self._record.select(id=ids, kind="run", status=(*READY, Status.RUNNING)):
                await self._gather_hand_edits(run)

    async def _take_hand_edits(self, ids: Sequence[str], *, thorough: bool = True) -> set[str]:
        """Save what the user may have done to finished work. Returns the ids looked at."""
        works = [
            work
            for state in self._record.select(id=family(self._record, ids), status=READY)
            if (work := state.work) and work.managed and (work.path or work.branch)
            if not self._borrowed(state)
        ]
        saved = await self._engine.folder.salvage_all(works, thorough=thorough)
        for old, new in zip(works, saved, strict=True):
            if new != old:
                unchecked = {} if new.head == old.head else {"check_passed": None}
                self._record.append(new.id, "saved", {"head": new.head}, work=new, **unchecked)
        return {work.id for work in works}

    async def _gather_hand_edits(self, run: State) -> None:
        known = run.details.get("gathered", ())
        members = self._record.select(parent=run.id, status=READY)
        works = [m.work for m in members if m.work and (m.work.files or m.id in known)]
        try:
            await gather(self._engine, self._record.state(run.id), works)
        except MergeConflict as conflict:
            raise MergeConflict(
                f"An edit by hand conflicts with other work of the run in {listed(conflict.files)}."
                " Take it back, or make it under the .path of the instance that did that work.",
                conflict.files,
            ) from None

    async def fetch(self, id: str) -> list[str]:
        work = self._record.state(id).work
        return [str(path) for path in await self._engine.folder.fetch(work)] if work else []

    async def clashes(self) -> list[Clash]:
        unmerged = [status for status in Status if status not in SETTLED]
        rows = self._record.query(
            f"SELECT id FROM instances WHERE status {AMONG} "
            "AND json_extract(work, '$.isolation') IN ('worktree', 'copy') "
            "AND (ended IS NULL OR json_array_length(work, '$.files')) "
            "AND (parent IS NULL OR parent NOT IN (SELECT id FROM instances WHERE kind = 'run'))",
            [encode(unmerged)],
        )
        states = self._record.states([id for (id,) in rows])
        # Without its path, only the saved work is read: an agent at rest has saved all of it.
        works = [s.work if s.busy else replace(s.work, path=None) for s in states if s.work]
        return await self._engine.folder.clashes(works)
