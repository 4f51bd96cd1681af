"""Making an agent's workspace, as the project's settings want it."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.brief import Brief
from ..core.errors import Refused
from ..core.work import Work
from ..workspace.base import Workspace
from ..workspace.checkout import Checkout
from ..workspace.cluster.options import spelled
from ..workspace.commands.sandbox import sandbox_problem
from ..workspace.folder import Snapshot
from ..workspace.local import LocalWorkspace
from ..workspace.versions.stores import Stores

if TYPE_CHECKING:
    from ..workspace.cluster.leases import Cluster
    from .engine import Engine
    from .jobs.agent import AgentJob

Maker = Callable[[Checkout], Workspace]


class Places:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._problem: asyncio.Future[str | None] | None = None
        self._clusters: dict[str, Cluster] = {}  # by the Client's id

    async def open(
        self, id: str, brief: Brief, snapshot: Snapshot | None, after: Sequence[Work] = ()
    ) -> Workspace:
        make, protected = await self._choose(brief)
        folder = self._engine.folder
        return make(await folder.open(id, brief, snapshot, protected=protected, after=after))

    async def reopen(self, work: Work, brief: Brief) -> Workspace:
        make, protected = await self._choose(brief)
        return make(await self._engine.folder.reopen(work, brief, protected=protected))

    async def connect(self, job: "AgentJob") -> None:
        """Wait for a worker if the job needs one. Unlike opening, this can be cancelled."""
        if self._clusters:  # else Dask is not even imported
            from .jobs.whereabouts import connect

            await connect(job)

    async def close(self) -> None:
        while self._clusters:
            await self._clusters.popitem()[1].close()

    async def protected(self) -> bool:
        if not self._engine.settings.sandbox:
            return False
        self._problem = self._problem or asyncio.ensure_future(asyncio.to_thread(sandbox_problem))
        problem = await asyncio.shield(self._problem)
        if problem and self._engine.settings.sandbox is True:
            raise Refused(f"sandbox=True needs a sandbox. {problem}")
        return problem is None

    async def _choose(self, brief: Brief) -> tuple[Maker, bool]:
        """The kind of workspace, and whether the checkout's linked inputs are safe in it."""
        if self._engine.settings.cluster and can_travel(brief):
            return self._on_cluster(brief), True  # no command runs in that checkout
        if brief.resources:
            raise Refused(f"It needs {spelled(brief.resources)}. Set p.cluster, and try again.")
        protected = await self.protected()
        return partial(LocalWorkspace, sandbox=protected, data=brief.data), protected

    def _on_cluster(self, brief: Brief) -> Maker:
        from ..workspace.cluster.leases import Cluster
        from ..workspace.cluster.workspace import ClusterWorkspace, Terms

        engine, settings = self._engine, self._engine.settings
        if (client := settings.cluster).id not in self._clusters:
            self._clusters[client.id] = Cluster(client, Stores(engine.root, engine.home))
        cluster, take = self._clusters[client.id], engine.folder.snapshot
        sandbox: Any = settings.sandbox
        terms = Terms(cluster, take, sandbox, settings.cluster_without)
        return partial(ClusterWorkspace, brief=brief, terms=terms)


def can_travel(brief: Brief) -> bool:
    """An installed agent has its login here, and a shared one works in the user's own files."""
    return not brief.agent and brief.isolation != "shared"
