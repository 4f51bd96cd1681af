"""Commands for tasks and runs."""

from collections.abc import Sequence

from ...agent.inbox import post
from ...agent.prompts import TEAMS_WORK
from ...core.errors import Refused
from ...core.status import Status
from ...core.text import Json
from .. import plans
from ..briefs import make_brief
from ..intake import enrol, new_id
from ..steps import Step, steps_of
from ..thread import uninterrupted
from .base import in_a_kernel
from .merging import Merging
from .steering import Steering


class Leading(Merging, Steering):
    async def set_plan(self, id: str, tasks: Sequence[Json]) -> None:
        state = self._record.state(id)
        plan = plans.checked(self._engine, tasks, self._record.brief(id).options)
        had = [
            {k: v for k, v in t.items() if k != "instance"} for t in state.details.get("plan", ())
        ]
        if plan == had:
            return
        if state.status != Status.PLANNED:
            raise Refused(
                f"The plan of a run that is {state.status} cannot change. "
                "Start another, with coordinate(..., plan=...)."
            )
        self._record.append(id, "plan", {"tasks": plan}, details={"plan": plan})

    @in_a_kernel
    async def start(self, id: str) -> None:
        """Start a planned run. One that has started, as after Run All, is left alone."""
        async with self._exclusive:
            state = self._record.state(id)
            if state.status == Status.PLANNED and state.kind == "run":
                await self._make_ready(state)
                self._record.append(id, "note", {"text": "Started."}, details={"started": True})
                self._engine.launch(state)
            elif state.status in (Status.FAILED, Status.CANCELLED):
                raise Refused(f"{state.label} is {state.status}. retry() goes on from there.")

    @in_a_kernel
    async def resolve_run(self, id: str) -> str:
        """Start an instance that redoes a run's work on the project's current code."""
        engine, record = self._engine, self._record
        async with self._exclusive:
            await self._take_hand_edits([id])
            run = await self._mergeable(id)
            if run.status == Status.MERGED or not (run.work and run.work.files):
                raise Refused(f"{run.label} has no unmerged changes, so nothing conflicts.")
            key = f"resolve:{id}:{run.work.head}"
            for earlier in record.select(key=key):
                if earlier.status not in (Status.DISCARDED, Status.CANCELLED):
                    return earlier.id
            await self._make_ready(run)
            given = record.brief(id)
            brief = make_brief(engine, given.outcome, check=given.check, context=(TEAMS_WORK,))
            heir = new_id()
            work, conflicts, proxy = await engine.folder.hand_over(run.work, heir)
            with record.transaction():
                state = enrol(engine, brief, run.batch, id=heir, key=key, name=run.name)
                self._redo(state, work, conflicts)
                heritage = {"run": id, "head": run.work.head, "receipt": proxy.receipt}
                said = {"text": f"It takes over from {run.label}."}
                record.append(heir, "note", said, details={"resolves": heritage})
                said = {"text": f"Instance {heir} redoes its work on your current code."}
                record.append(id, "note", said, details={"resolver": heir})
            return heir

    async def rewind(self, id: str) -> list[str]:
        """Take back the edits and merges of a task's last turn, and return the files."""
        async with self._exclusive:
            return await uninterrupted(self._rewind(id))

    async def _rewind(self, id: str) -> list[str]:
        state = self._at_rest(id, "rewind")
        steps = [step for step in steps_of(state) if self._in_effect(step)]
        turn = state.details.get("turn", 0)
        if state.details.get("rewound"):
            turn = max((step.turn for step in steps), default=0)
        last = [step for step in steps if step.turn == turn]
        if not last:
            raise Refused(
                "Its last turn changed none of your files, so there is nothing to rewind."
            )
        left = {path: digest for step in last for path, digest in step.left.items()}
        now = await self._engine.inputs.digests(left)
        if edited := [path for path in left if now[path] != left[path]]:
            raise Refused(
                f"Nothing was taken back: {', '.join(edited)} changed after the task's turn, and "
                "rewinding would destroy that. Revert those edits, or undo merges one by one."
            )
        self._refuse_unsaved(left)
        for step in reversed(last):
            if step.edits:
                await self._engine.folder.take_back(step.edits)
            elif step.instance:
                # Once it has begun, its own changes to the files must not stop it halfway.
                merger = self._record.state(step.instance)
                await self._undo(merger, step.merged, or_in_files=step is not last[-1])
            steps.remove(step)
            self._record.append(id, "rewound", {"files": [*step.left]}, details={"steps": steps})
        told = f"The person took back your last turn's edits and merges, in: {', '.join(left)}."
        self._record.append(id, "note", {"text": "Rewound."}, details={"rewound": turn})
        post(self._record, id, told, "engine")
        return list(left)

    def _in_effect(self, step: Step) -> bool:
        return not step.instance or step.merged in self._record.state(step.instance).merges
