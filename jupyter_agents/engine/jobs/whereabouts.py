"""Recording on which Dask worker an agent's commands run."""

import time
from typing import TYPE_CHECKING

from ...workspace.cluster.options import spelled
from ...workspace.cluster.workspace import ClusterWorkspace, Witness
from ..reruns.inputs import Survey

if TYPE_CHECKING:
    from .agent import AgentJob


async def connect(job: "AgentJob") -> None:
    if isinstance(job.workspace, ClusterWorkspace):
        job.workspace.witness = _Whereabouts(job)
        await job.workspace.connect()


class _Whereabouts(Witness):
    def __init__(self, job: "AgentJob") -> None:
        self._job = job
        self._since = 0.0
        self._activity = ""
        self._survey: Survey | None = None

    def looking(self) -> None:
        job, resources = self._job, self._job.brief.resources
        self._since, self._activity = time.monotonic(), job.state.activity
        if job.workspace.work.isolation == "in_place":
            self._survey = job.engine.inputs.survey()
        job.waiting("Waiting for a worker" + (f" with {spelled(resources)}" if resources else ""))

    def arrived(self, address: str) -> None:
        job = self._job
        job.idle_seconds += time.monotonic() - self._since
        said = {"text": f"Commands run on {address}"}
        details = {"worker": address, "unsandboxed": job.workspace.unsandboxed}
        job.record.append(job.id, "note", said, details=details, activity=self._activity)

    def running(self) -> None:
        if self._survey:  # its answer now rests on the project as it was sent, not as it is
            self._job.engine.inputs.started_from(self._job.id, self._survey)
