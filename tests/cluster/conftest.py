import os
import subprocess
import sys

import pytest
from clusters import shared_client
from scripts import until

import jupyter_agents as ja


@pytest.fixture
def client(request):
    client = shared_client(request.config)
    client.wait_for_workers(2, timeout=60)
    yield client
    until(lambda: not any(client.processing().values()))  # every place was given back


@pytest.fixture
def project(repo, model, client):
    with ja.Project(repo, ask="never", cluster=client, **model.settings) as opened:
        yield opened


@pytest.fixture
def add_worker(client, tmp_path_factory):
    """Start one more worker, which alone has the resource `name`."""
    started = []

    def add(name, *wrapper, folder=None, **variables):
        command = [*wrapper, sys.executable, "-m", "dask", "worker", client.scheduler.address]
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command += ["--host=127.0.0.1", "--nthreads=1", f"--resources={name}=4"]
        command += [f"--local-directory={folder or tmp_path_factory.mktemp('worker')}"]
        started.append(subprocess.Popen(command, env=os.environ | variables, cwd="/"))
        client.wait_for_workers(2 + len(started), timeout=60)
        return started[-1]

    yield add
    for process in started:
        process.kill()
        process.wait()
    until(lambda: len(client.nthreads()) == 2)
