"""Dask clusters of separate processes and folders, on loopback."""

import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache

from jupyter_agents.engine.places import can_travel
from jupyter_agents.store.home import project_home
from jupyter_agents.workspace.local import LocalWorkspace
from jupyter_agents.workspace.versions.stores import Stores


@contextmanager
def new_client(workers, **options):
    import dask
    from distributed import Client, LocalCluster

    # By default, a cluster gives up on a killed worker that takes 15 seconds to come back.
    settings = {"deploy.lost-worker-timeout": "1h", "worker.profile.enabled": False}
    with (
        dask.config.set({f"distributed.{name}": value for name, value in settings.items()}),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            local_directory=folder,
            memory_limit=0,
            **options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@cache
def shared_client(config):
    """Two workers with one GPU each, for every test of this process."""
    stack = ExitStack()
    client = stack.enter_context(new_client(2, resources={"GPU": 1}))
    config.add_cleanup(stack.close)
    return client


def on_cluster(client):
    """A maker of what the engine makes of a checkout when the project has a cluster."""
    from jupyter_agents.workspace.cluster.leases import Cluster
    from jupyter_agents.workspace.cluster.workspace import ClusterWorkspace, Terms

    async def make(folder, checkout, brief, sandbox):
        if not can_travel(brief):
            return LocalWorkspace(checkout, sandbox=sandbox)
        cluster = Cluster(client, Stores(checkout.project, project_home(checkout.project)))
        workspace = ClusterWorkspace(checkout, brief, Terms(cluster, folder.snapshot, sandbox))
        await workspace.connect()
        return workspace

    return make
