"""Commands that bring finished work home, and take it back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath

import msgspec

from ...core.errors import Error, MergeConflict, Refused
from ...core.state import State
from ...core.status import Status
from ...core.text import Json, headline
from ...core.work import Merged, Work
from ..reruns.replay import Origin
from ..thread import uninterrupted
from .base import READY, SETTLED, ready_status, touched
from .discarding import Discarding

Digests = dict[str, str | None]

NOTHING = Merged(None, (), True, {})


class Merging(Discarding):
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
        before = await self._engine.inputs.digests(touched([work]))
        merged = await self._engine.folder.merge(
            work,
            _message(state),
            paths=paths,
            commit=commit,
            earlier=state.merges,
            pending=self._pending([id]),
        )
        await self._keep([(state, merged)], before, _asked(paths, origin))
        return merged

    async def merge_all(self, ids: Sequence[str], origin: Origin | None = None) -> list[Json]:
        """In order. One that cannot be merged does not hold up the others."""
        outcomes: dict[str, Merged | Error] = {}
        due: list[tuple[State, Work]] = []
        async with self._exclusive:
            await self._take_hand_edits(ids, thorough=len(ids) == 1)
            for id in dict.fromkeys(ids):
                try:
                    found = await self._due(id, None, origin)
                except (Refused, MergeConflict) as refusal:
                    outcomes[id] = refusal
                    continue
                if isinstance(found, Merged):
                    outcomes[id] = found
                else:
                    due.append(found)
            if due:
                before = await self._engine.inputs.digests(touched(work for _, work in due))
                items = [(work, _message(state), state.merges) for state, work in due]
                made = await self._engine.folder.merge_all(items, self._pending(ids))
                results = list(zip(due, made, strict=True))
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
        self._engine.refuse_if_gone()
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
        if state.status not in (*READY, Status.MERGED):
            way = "restore()" if state.status in SETTLED else "retry()"
            raise Refused(
                f"Only finished work can be merged, and {state.label} is {state.status}. "
                f"{way} brings it back, and diff() shows what it has done."
            )
        if state.kind == "run" and state.status != Status.MERGED:
            await self._gather_hand_edits(state)
            state = self._record.state(id)
        if state.work and state.work.managed and state.status != Status.MERGED:
            self._refuse_unsaved(p for p in touched([state.work]) if _chosen(p, paths))
        return msgspec.structs.replace(state, merges=tuple(standing))

    async def _keep(
        self, merges: Sequence[tuple[State, Merged]], before: Digests, asked: Json
    ) -> None:
        after = await self._engine.inputs.digests(before)
        merges = [*merges, *self._runs_resolved_by(merges)]
        with self._record.transaction():
            for state, merged in merges:
                digests = {p: (before[p], after[p]) for p in merged.files if p in before}
                self._log_merge(state, merged, asked | {"digests": digests})
        for state, merged in merges:
            if state.merges or not merged.complete:
                await self._recount(state.id)
        await self._release([state.id for state, merged in merges if merged.complete], "merged")

    def _runs_resolved_by(
        self, merges: Sequence[tuple[State, Merged]]
    ) -> Iterator[tuple[State, Merged]]:
        """A run is merged with the instance that took it over, unless it has gone on since."""
        for state, merged in merges:
            if merged.complete and (taken := state.details.get("resolves")):
                for run in self._record.select(id=taken["run"], status=READY):
                    complete = bool(run.work and run.work.head == taken["head"])
                    yield run, Merged(merged.commit, merged.files, complete, taken["receipt"])

    def _log_merge(self, state: State, merged: Merged, about: Json) -> None:
        said = {"commit": merged.commit, "files": merged.files, "merge": merged, **about}
        status = Status.MERGED if merged.complete else state.status
        merges = (*(earlier for earlier in state.merges if earlier != merged), merged)
        changes = {"status": status, "merges": merges, "details": {"undone": None}}
        self._record.append(state.id, "merged", said, **changes)

    async def note_lost_merges(self) -> None:
        """Record the merges that a killed process made, but did not live to record."""
        async with self._exclusive:
            for id, merged in await self._engine.folder.recover():
                for state in self._record.select(id=id, status=READY):
                    if merged not in state.merges and await self._engine.folder.stands(merged):
                        self._log_merge(state, merged, {"paths": None, "digests": {}})
                        await self._recount(id)

    async def undo(self, id: str, merged: Json | None = None) -> None:
        """Take back a merge, by default the latest; or the edits of a shared instance."""
        async with self._exclusive:
            named = msgspec.convert(merged, Merged | None)
            await uninterrupted(self._undo(self._at_rest(id, "undo"), named))

    async def _undo(
        self, state: State, wanted: Merged | None, *, or_in_files: bool = False
    ) -> None:
        self._engine.refuse_if_gone()
        if state.kind == "instance" and state.work and state.work.isolation == "shared":
            await self._discard(state)
            return
        found = [wanted] if wanted else state.merges  # its receipt tells whether it can be undone
        if not found:
            raise Refused(f"{state.label} has no merge to undo.")
        self._refuse_unsaved(found[-1].files)
        await self._engine.folder.undo(found[-1], or_in_files=or_in_files)
        await self._unmerge(state, [merged for merged in state.merges if merged != found[-1]])

    async def _unmerge(self, state: State, standing: Sequence[Merged]) -> State:
        changes: Json = {"merges": tuple(standing), "details": {"undone": True}}
        if state.status == Status.MERGED:
            changes["status"] = ready_status(state)
        self._record.append(state.id, "undone", **changes)
        if state.status == Status.MERGED and state.work:
            try:
                work = await self._engine.folder.restore(state.work)
                self._record.append(state.id, "restored", work=work)
            except Refused as reason:  # the undo itself stands
                self._record.append(state.id, "note", {"text": str(reason)})
        await self._recount(state.id)
        return self._record.state(state.id)

    async def _recount(self, id: str) -> None:
        with suppress(Refused):  # work that is no longer stored keeps its list of files
            old = self._record.state(id).work
            if old and (work := await self._engine.folder.recount(old)) != old:
                self._record.append(id, "recounted", work=work)


def _asked(paths: Sequence[str] | None, origin: Origin | None) -> Json:
    return {"paths": paths, **(origin.marks if origin else {})}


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
