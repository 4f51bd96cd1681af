"""Commands that set work aside, and bring it back."""

from collections.abc import Sequence
from contextlib import suppress

from ...core.errors import Error, Refused
from ...core.state import State
from ...core.status import Status
from ...core.text import Json
from ..waiting import family
from .base import ready_status, touched
from .reviewing import Reviewing


class Discarding(Reviewing):
    async def discard(self, id: str) -> None:
        async with self._exclusive:
            await self._take_hand_edits([id])
            await self._discard(self._at_rest(id, "discard"))

    async def _discard(self, state: State) -> None:
        if state.status == Status.MERGED:
            raise Refused(f"{state.label} is merged. Undo the merge first.")
        if self._in_run(state) and state.status == Status.DONE:
            raise Refused(f"{state.label} is on its run's branch. Leave it out with merge(paths=).")
        if state.status == Status.DISCARDED:
            return
        work, status = state.work, Status.DISCARDED
        marks: Json = {"discarded_from": state.status, "taken_back": None}
        if work and work.isolation == "shared" and state.kind == "instance":
            marks["taken_back"] = sorted(touched([work]))
            self._refuse_unsaved(marks["taken_back"])
            work = await self._engine.folder.take_back(work)
        said = {"status": status}
        self._record.append(state.id, "status", said, status=status, work=work, details=marks)
        await self._release([state.id], "discarded")

    async def restore(self, id: str) -> None:
        async with self._exclusive:
            state = self._at_rest(id, "restore")
            if state.status not in (Status.DISCARDED, Status.CANCELLED):
                raise Refused(f"{state.label} is {state.status}, so there is nothing to restore.")
            if not state.work:
                raise Refused(f"{state.label} never began, so it has no work. retry() starts it.")
            if state.status == Status.DISCARDED and (paths := state.details.get("taken_back")):
                self._refuse_unsaved(paths)
                work = await self._engine.folder.put_back(state.work)
            else:
                work = await self._engine.folder.restore(state.work)
            # Discarding and restoring must not turn a failure into a success.
            failed = state.details.get("discarded_from") == Status.FAILED
            status, marks = (
                Status.FAILED if failed else ready_status(state),
                {"discarded_from": None},
            )
            self._record.append(id, "restored", status=status, work=work, details=marks)

    async def _release(self, ids: Sequence[str], because: str) -> None:
        states = self._record.states(family(self._record, ids))
        works = [s.work for s in states if s.work and s.work.managed and not s.busy]
        released = await self._engine.folder.release_all(works, self._reclaim) if works else []
        with self._record.transaction():
            for work in released:
                self._record.append(work.id, "released", {"because": because}, work=work)

    async def _reclaim(self, id: str) -> None:
        """Merged work is due again if its workspace has an edit by hand that the merge missed."""
        if not self._record.ids(id=id, status=Status.MERGED):
            return
        async with self._exclusive:
            for state in self._record.select(id=id, status=Status.MERGED):
                if self._borrowed(state):
                    return
                with suppress(Error, OSError):  # its workspace stays, and cleaning tries again
                    if state.work and (work := await self._engine.folder.reclaim(state.work)):
                        said = {"text": "Its workspace has edits by hand that are not merged yet."}
                        self._record.append(id, "note", said, status=ready_status(state), work=work)
