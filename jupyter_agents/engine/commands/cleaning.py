"""Commands that remove what is no longer needed."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import Refused
from ...core.status import Status
from ...core.text import Json
from ..reruns import surveys
from ..waiting import family
from .discarding import Discarding

DATA_SECONDS = 14 * 24 * 3600


class Cleaning(Discarding):
    async def delete(self, ids: Sequence[str]) -> None:
        """Remove agents from the record. Their branches stay recoverable as discarded work does."""
        async with self._exclusive:
            doomed = family(self._record, ids)
            for state in [self._at_rest(id, "delete") for id in doomed]:
                if state.parent and state.parent not in doomed:
                    raise Refused(f"{state.label} belongs to {state.parent}. Delete that instead.")
            await self._release(ids, "deleted")
            self._record.delete(doomed)

    async def clean(self, now: bool = True) -> list[Json]:
        record = self._record

        def keep() -> list[str]:
            unfinished = [*record.busy(), *record.ids(status=Status.INTERRUPTED)]
            stopped_runs = record.ids(kind="run", status=(Status.FAILED, Status.PLANNED))
            return family(record, [*unfinished, *stopped_runs])

        cleaned = await self._engine.folder.clean(keep, now=now)
        with record.transaction():
            for work in cleaned.works:
                if record.ids(id=work.id) and not record.busy(id=work.id):
                    record.append(work.id, "released", {"because": "cleaned"}, work=work)
        for left in (self._engine.home / "workspaces").glob("*"):
            await self._reclaim(left.name)  # a kill may have cut short the look after a merge
        await asyncio.to_thread(self._drop_old_data, keep())
        if now and not record.busy():
            await asyncio.to_thread(surveys.sweep, record)
        return [row._asdict() for row in cleaned.rows]

    def _drop_old_data(self, keep: Sequence[str]) -> None:
        """Copies of `data=` that nothing has used for a long time."""
        files = (self._engine.home / "data").glob("*")
        if old := {str(f) for f in files if time.time() - f.stat().st_mtime > DATA_SECONDS}:
            needed = {datum.file for id in keep for datum in self._record.brief(id).data}
            for file in old - needed:
                Path(file).unlink(missing_ok=True)
