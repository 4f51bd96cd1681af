"""Commands that bring finished work home, take it back, or set it aside."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

import msgspec

from ..core.errors import Error, Refused
from ..core.state import State
from ..core.status import Status
from ..core.text import Json, headline
from ..core.work import Clash, Merged, Patch, Work
from ..store.presence import unsaved_files
from .replay import Origin
from .steering import Steering
from .steps import works_of
from .thread import uninterrupted
from .waiting import family

Digests = dict[str, str | None]

NOTHING = Merged(None, (), True, {})
_OWN = ("worktree", "copy")
_READY = (Status.DONE, Status.NEEDS_REVIEW)
_SETTLED = (Status.MERGED, Status.DISCARDED, Status.CANCELLED)


class Merging(Steering):
    async def merge(
        self,
        id: str,
        paths: Sequence[str] | None = None,
        commit: bool = True,
        origin: Origin | None = None,
    ) -> Merged:
        """With an `origin`, a merge that an earlier run of the cell made is not made again."""
        async with self._exclusive:
            return await uninterrupted(self._merge(id, paths, commit, origin))

    async def _merge(
        self, id: str, paths: Sequence[str] | None, commit: bool, origin: Origin | None
    ) -> Merged:
        await self._take_hand_edits([id])
        due = await self._due(id, paths, origin)
        if isinstance(due, Merged):
            return due
        state, work = due
        before = await self._engine.inputs.digests(_touched([work]))
        merged = await self._engine.folder.merge(
            work, _message(state), paths=paths, commit=commit, earlier=state.merges
        )
        await self._keep([(state, merged)], before, _asked(paths, origin))
        return merged

    async def merge_all(self, ids: Sequence[str], origin: Origin | None = None) -> list[Json]:
        """In order. One that cannot be merged does not hold up the others."""
        outcomes: dict[str, Merged | Error] = {}
        due: list[tuple[State, Work]] = []
        async with self._exclusive:
            await self._take_hand_edits(ids)
            for id in dict.fromkeys(ids):
                try:
                    found = await self._due(id, None, origin)
                except Refused as refusal:
                    outcomes[id] = refusal
                    continue
                if isinstance(found, Merged):
                    outcomes[id] = found
                else:
                    due.append(found)
            if due:
                before = await self._engine.inputs.digests(_touched(work for _, work in due))
                items = [(work, _message(state), state.merges) for state, work in due]
                results = list(zip(due, await self._engine.folder.merge_all(items), strict=True))
                outcomes |= {state.id: result for (state, _), result in results}
                merges = [(s, result) for (s, _), result in results if isinstance(result, Merged)]
                await self._keep(merges, before, _asked(None, origin))
        return [_row(id, outcomes[id]) for id in ids]

    async def _due(
        self, id: str, paths: Sequence[str] | None, origin: Origin | None
    ) -> tuple[State, Work] | Merged:
        """What there is to merge; or the outcome, where there is nothing left to do."""
        if origin:
            earlier = self._engine.replay.earlier_merge(self._record.state(id), paths, origin)
            if earlier and await self._engine.folder.stands(earlier):
                return earlier
        state = await self._mergeable(id, paths)
        if state.status == Status.MERGED:
            return state.merges[-1]
        if not (state.work and state.work.files):
            return NOTHING
        if state.work.isolation == "shared":
            return Merged(None, tuple(file.path for file in state.work.files), True, {})
        return state, state.work

    async def _mergeable(self, id: str, paths: Sequence[str] | None = None) -> State:
        state = self._at_rest(id, "merge")
        if state.kind == "task":
            raise Refused(
                "A task merges its own instances. To do it yourself: task.instances.merge()"
            )
        if self._in_run(state):
            raise Refused(
                f"{state.label} is part of a run. Use run.merge(), with paths= for a part."
            )
        standing = [merged for merged in state.merges if await self._engine.folder.stands(merged)]
        if state.status == Status.MERGED and len(standing) < len(state.merges):
            state = await self._unmerge(state, standing)
        if state.status not in (*_READY, Status.MERGED):
            way = "restore()" if state.status in _SETTLED else "retry()"
            raise Refused(
                f"Only finished work can be merged, and {state.label} is {state.status}. "
                f"{way} brings it back, and diff() shows what it has done."
            )
        if state.work and state.work.isolation in _OWN and state.status != Status.MERGED:
            self._refuse_unsaved(p for p in _touched([state.work]) if _chosen(p, paths))
        return msgspec.structs.replace(state, merges=tuple(standing))

    async def _take_hand_edits(self, ids: Sequence[str]) -> None:
        """The user may have edited a finished workspace."""
        states = self._record.select(id=ids, status=_READY)
        works = [s.work for s in states if s.work and s.work.path and s.work.isolation in _OWN]
        for old, new in zip(works, await self._engine.folder.salvage_all(works), strict=True):
            if new != old:
                self._record.append(new.id, "saved", {"head": new.head}, work=new)

    def _refuse_unsaved(self, paths: Iterable[str]) -> None:
        if unsaved := sorted(unsaved_files(self._engine.home).intersection(paths)):
            raise Refused(
                f"You have unsaved edits to {', '.join(unsaved)} in JupyterLab. "
                "Save or close that first, then try again."
            )

    async def _keep(
        self, merges: Sequence[tuple[State, Merged]], before: Digests, asked: Json
    ) -> None:
        after = await self._engine.inputs.digests(before)
        with self._record.transaction():
            for state, merged in merges:
                digests = {p: (before[p], after[p]) for p in merged.files if p in before}
                self._log_merge(state, merged, asked | {"digests": digests})
        await self._release([state.id for state, merged in merges if merged.complete], "merged")

    def _log_merge(self, state: State, merged: Merged, about: Json) -> None:
        said = {"commit": merged.commit, "files": merged.files, "merge": merged, **about}
        status = Status.MERGED if merged.complete else state.status
        changes = {"status": status, "merges": (*state.merges, merged), "details": {"undone": None}}
        self._record.append(state.id, "merged", said, **changes)

    async def note_lost_merges(self) -> None:
        """Record the merges that a killed process made, but did not live to record."""
        async with self._exclusive:
            for id, merged in await self._engine.folder.recover():
                for state in self._record.select(id=id, status=_READY):
                    if merged not in state.merges and await self._engine.folder.stands(merged):
                        self._log_merge(state, merged, {"paths": None, "digests": {}})

    async def _release(self, ids: Sequence[str], because: str) -> None:
        states = self._record.states(family(self._record, ids))
        works = [s.work for s in states if s.work and s.work.isolation in _OWN and not s.busy]
        released = await self._engine.folder.release_all(works) if works else []
        with self._record.transaction():
            for work in released:
                self._record.append(work.id, "released", {"because": because}, work=work)

    async def undo(self, id: str, merged: Json | None = None) -> None:
        """Take back a merge, by default the latest; or the edits of a shared instance."""
        async with self._exclusive:
            named = msgspec.convert(merged, Merged | None)
            await uninterrupted(self._undo(self._at_rest(id, "undo"), named))

    async def _undo(self, state: State, wanted: Merged | None) -> None:
        if state.kind == "instance" and state.work and state.work.isolation == "shared":
            await self._discard(state)
            return
        found = [merged for merged in state.merges if not wanted or merged == wanted]
        if not found:
            raise Refused(f"{state.label} has no such merge to undo. Was it undone already?")
        self._refuse_unsaved(found[-1].files)
        await self._engine.folder.undo(found[-1])
        await self._unmerge(state, [merged for merged in state.merges if merged is not found[-1]])

    async def _unmerge(self, state: State, standing: Sequence[Merged]) -> State:
        changes: Json = {"merges": tuple(standing), "details": {"undone": True}}
        if state.status == Status.MERGED:
            changes["status"] = _ready(state)
        self._record.append(state.id, "undone", **changes)
        if state.status == Status.MERGED and state.work:
            try:
                work = await self._engine.folder.restore(state.work)
                self._record.append(state.id, "restored", work=work)
            except Refused as reason:  # the undo itself stands
                self._record.append(state.id, "note", {"text": str(reason)})
        return self._record.state(state.id)

    async def discard(self, id: str) -> None:
        async with self._exclusive:
            await self._discard(self._at_rest(id, "discard"))

    async def _discard(self, state: State) -> None:
        if state.status == Status.MERGED:
            raise Refused(f"{state.label} is merged. Undo the merge first.")
        if self._in_run(state) and state.status == Status.DONE:
            raise Refused(f"{state.label} is on its run's branch. Leave it out with merge(paths=).")
        work = state.work
        if work and work.isolation == "shared" and state.kind == "instance":
            self._refuse_unsaved(_touched([work]))
            work = await self._engine.folder.take_back(work)
        if state.status != Status.DISCARDED:
            status, was = Status.DISCARDED, {"discarded_from": state.status}
            self._record.append(
                state.id, "status", {"status": status}, status=status, work=work, details=was
            )
            await self._release([state.id], "discarded")

    async def restore(self, id: str) -> None:
        async with self._exclusive:
            state = self._at_rest(id, "restore")
            if state.status not in (Status.DISCARDED, Status.CANCELLED):
                raise Refused(f"{state.label} is {state.status}, so there is nothing to restore.")
            if not state.work:
                raise Refused(f"{state.label} never began, so it has no work. retry() starts it.")
            work = await self._engine.folder.restore(state.work)
            # Discarding and restoring must not turn a failure into a success.
            failed = state.details.get("discarded_from") == Status.FAILED
            status, marks = Status.FAILED if failed else _ready(state), {"discarded_from": None}
            self._record.append(id, "restored", status=status, work=work, details=marks)

    async def fetch(self, id: str) -> list[str]:
        work = self._record.state(id).work
        return [str(path) for path in await self._engine.folder.fetch(work)] if work else []

    async def diff(self, ids: Sequence[str]) -> Patch:
        return await self._engine.folder.diff(works_of(self._record, ids))

    async def review(self, ids: Sequence[str]) -> list[Json]:
        return await self._engine.folder.review(works_of(self._record, ids))

    async def clashes(self) -> list[Clash]:
        unmerged = [status for status in Status if status not in _SETTLED]
        rows = self._record.query(
            "SELECT id FROM instances WHERE status IN (SELECT value FROM json_each(?)) "
            "AND json_extract(work, '$.isolation') IN ('worktree', 'copy') "
            "AND (ended IS NULL OR json_array_length(work, '$.files')) "
            "AND (parent IS NULL OR parent NOT IN (SELECT id FROM instances WHERE kind = 'run'))",
            [msgspec.json.encode(unmerged).decode()],
        )
        states = self._record.states([id for (id,) in rows])
        return await self._engine.folder.clashes([state.work for state in states if state.work])


def _ready(state: State) -> Status:
    return Status.NEEDS_REVIEW if state.kind == "run" else Status.DONE


def _asked(paths: Sequence[str] | None, origin: Origin | None) -> Json:
    return {"paths": paths, **(origin.marks if origin else {})}


def _touched(works: Iterable[Work]) -> set[str]:
    return {path for work in works for f in work.files for path in (f.path, f.old_path) if path}


def _chosen(path: str, paths: Sequence[str] | None) -> bool:
    return paths is None or any(PurePath(path).is_relative_to(chosen) for chosen in paths)


def _message(state: State) -> str:
    return f"{headline(state.title, 72)}\n\nBy jupyter-agents {state.kind} {state.id}."


def _row(id: str, outcome: Merged | Error) -> Json:
    if isinstance(outcome, Error):
        files = list(getattr(outcome, "files", ()))
        return {"id": id, "merged": False, "commit": None, "files": files, "reason": str(outcome)}
    reason = None if outcome.files else "It changed nothing."
    found = {"commit": outcome.commit, "files": list(outcome.files)}
    return {"id": id, "merged": bool(outcome.files), **found, "reason": reason}
