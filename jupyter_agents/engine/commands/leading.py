"""Commands for tasks and runs."""

from collections.abc import Sequence

from ...agent.inbox import post
from ...core.errors import Refused
from ...core.status import Status
from ...core.text import Json
from .. import plans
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

    async def rewind(self, id: str) -> list[str]:
        """Take back the edits and merges of a task's last turn, and return the files."""
        async with self._exclusive:
            return await uninterrupted(self._rewind(id))

    async def _rewind(self, id: str) -> list[str]:
        state = self._at_rest(id, "rewind")
        steps = [step for step in steps_of(state) if self._in_effect(step)]
        turn = state.details.get("rewound") or state.details.get("turn", 0) + 1
        last = [step for step in steps if step.turn == turn - 1]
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
                await self._undo(self._record.state(step.instance), step.merged)
            steps.remove(step)
            self._record.append(id, "rewound", {"files": [*step.left]}, details={"steps": steps})
        told = f"The person took back your last turn's edits and merges, in: {', '.join(left)}."
        self._record.append(id, "note", {"text": "Rewound."}, details={"rewound": turn - 1})
        post(self._record, id, told, "engine")
        return list(left)

    def _in_effect(self, step: Step) -> bool:
        return not step.instance or step.merged in self._record.state(step.instance).merges
