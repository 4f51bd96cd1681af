"""The job of an instance in a run. It is done only once its work is on the run's branch."""

from ...agent import prompts
from ...agent.inbox import post
from ...core.errors import InstanceFailed, MergeConflict
from ...core.status import Status
from ...core.text import listed
from ...workspace.folder import Snapshot
from .. import teams
from ..gathering import gather, gathered
from ..thread import uninterrupted
from .instance import InstanceJob
from .run import RunJob

MAX_REBASES = 5


class MemberJob(InstanceJob):
    eager = True

    @property
    def _run(self) -> RunJob:
        run = self.engine.jobs[self.parent or ""]
        assert isinstance(run, RunJob)
        return run

    async def take_slots(self) -> None:
        # The coordinator must be able to answer while the team is at full strength.
        if self.brief.name != teams.COORDINATOR:
            slots = self._run.slots
            await slots.take()
            self.held.callback(slots.give_back)
            await super().take_slots()

    async def snapshot(self) -> Snapshot:
        snapshot = await self._run.snapshot()
        self.record.append(self.id, "inputs", {"survey": self._run.state.details.get("survey")})
        return snapshot

    async def converse(self) -> Status:
        for _ in range(MAX_REBASES):
            await super().converse()
            await uninterrupted(self.leave_workspace())
            async with self._run.gathering:
                if await uninterrupted(self._gather()):
                    return Status.DONE
        raise InstanceFailed(
            "Its changes keep conflicting with its teammates'. retry() tries again."
        )

    async def _gather(self) -> bool:
        work, onto = self.state.work, gathered(self.record, self._run.state)
        ids = [other.id for other in onto]
        if not work or not (work.files or self.id in ids):
            return True
        try:
            await gather(self.engine, self._run.state, [work])
            return True
        except MergeConflict as conflict:
            if self.id in ids:
                raise InstanceFailed(
                    f"Its follow-up conflicts with the run's work in {listed(conflict.files)}. "
                    "send() it how to keep clear of that."
                ) from None
        work, conflicts = await self.engine.folder.rebase(work, onto=onto)
        with self.record.transaction():
            said = {"text": f"Conflicts with its teammates in {', '.join(conflicts)}."}
            marks = {"onto": ids, "conflicts": conflicts or None}
            self.record.append(self.id, "note", said, work=work, details=marks, check_passed=None)
            post(self.record, self.id, prompts.to_resolve(conflicts), "engine")
        return False
