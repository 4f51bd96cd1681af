import os
import secrets
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from repos import write
from scripts import run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.agent.prompts import OUTCOME_UNKNOWN
from jupyter_agents.testing import Turn, call
from jupyter_agents.workspace.cluster import leases
from jupyter_agents.workspace.commands.sandbox import sandbox_problem


@pytest.fixture
def nap():
    """A long sleep that can be told from every other process."""
    return f"sleep 300.{secrets.randbelow(10**9)}"


def running(command):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == command.split()]


def state(instance):
    return instance.project.engine.record.state(instance.id)


def kill_worker_of(instance, client):
    """Its nanny starts another."""
    address = state(instance).details["worker"]
    os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)
    until(lambda: address not in client.nthreads())
    return address


def test_an_instance_goes_on_when_its_worker_dies(project, model, client, nap):
    turns = [run_command("echo 1 > one"), write_file("two", "2\n"), run_command(f"touch x; {nap}")]
    turns += [run_command("cat one two; ls x")]
    model.on("Survive", [*(Turn("", one) for one in turns), "Done."])
    instance = project.spawn("Survive", resources={"GPU": 1})
    until(lambda: running(nap))
    dead = kill_worker_of(instance, client)
    assert instance.wait(120).status == "done"
    *_, cut, after = model.requests[-1].results
    assert cut == OUTCOME_UNKNOWN and after.startswith("1\n2\n") and "No such file" in after
    assert nap in state(instance).details["unknown_outcome"]
    assert state(instance).details["worker"] != dead
    assert list(instance.files.path) == ["one", "two"]
    until(lambda: not running(nap))


def test_a_death_between_calls_or_under_a_check_loses_no_call(project, model, client, nap):
    go = threading.Event()
    look = call("run_python", code="import os; os.mkdir('node_modules'); print('x' in dir())")
    model.on("Survive", [Turn("", call("run_python", code="x = 1")), Turn("", look, hold=go)])
    # Installed packages stay on their worker, so this hangs only on the one that ran the cell.
    instance = project.spawn("Survive", check=f"test ! -d node_modules || {nap}")
    until(lambda: len(model.requests) == 2)
    kill_worker_of(instance, client)
    go.set()
    until(lambda: running(nap))
    kill_worker_of(instance, client)
    assert instance.wait(120).check_passed
    assert model.requests[-1].last.endswith("variables from before are gone.\nFalse")
    assert not state(instance).details.get("unknown_outcome")


def test_resources_are_held_and_cancel_ends_remote_processes(project, model, nap):
    model.on("Train", [Turn("", run_command(f"echo 1 > begun; setsid {nap} & {nap}"))])
    group = project.map("Train {value}", range(4), resources={"GPU": 1})
    until(lambda: len(running(nap)) == 4)
    waiting = [i for i in group if state(i).activity == "Waiting for a worker with GPU=1"]
    first, second = (instance for instance in group if instance.id not in {i.id for i in waiting})
    waiting[0].cancel()
    assert waiting[0].wait(60).status == "cancelled"
    # Both, since Dask may have queued the last one on either worker.
    ja.Group([first, second]).cancel()
    until(lambda: state(waiting[1]).details.get("worker"))
    assert list(first.wait(60).files.path) == ["begun"]
    until(lambda: len(model.requests) == 3 and len(running(nap)) == 2)
    group.cancel()
    group.wait(60)
    assert not running(nap) and second.status == "cancelled"


def test_a_killed_kernel_leaves_nothing_running_and_can_resume(repo, model, client, nap):
    turns = [run_command("echo 1 > one"), run_command(nap), run_command("cat one")]
    model.on("Outlast", [*(Turn("", one) for one in turns), lambda request: request.last])
    script = (
        "import jupyter_agents as ja, distributed\n"
        f"client = distributed.Client({client.scheduler.address!r})\n"
        f"p = ja.Project({str(repo)!r}, ask='never', cluster=client, **{model.settings!r})\n"
        "p.spawn('Outlast', resources={'GPU': 1}).wait()"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as kernel:
        try:
            until(lambda: running(nap))
        finally:
            kernel.kill()
    until(lambda: not running(nap))
    with ja.Project(repo, ask="never", cluster=client, **model.settings) as project:
        (instance,) = project.resume().wait(120)
        assert instance.report == "1\n[exit code 0]"


def test_a_closed_client_fails_the_instance_and_keeps_its_work(project, model, client, nap):
    from distributed import Client

    turns = [run_command("echo 1 > one"), run_command(nap), run_command("true")]
    model.on("Work", [*(Turn("", one) for one in turns), "Done."])
    with Client(client.scheduler.address, set_as_default=False) as own:
        project.cluster = own
        instance = project.spawn("Work")
        until(lambda: running(nap))
    assert instance.wait(120).status == "failed" and "client has closed" in instance.error
    assert list(instance.files.path) == ["one"]
    until(lambda: not running(nap))
    with pytest.raises(ValueError, match="running Client"):
        ja.Project(project.path, cluster=own, ask="always")
    project.cluster = None
    instance.retry()
    assert instance.wait(120).status == "done"


@pytest.mark.skipif(sys.platform != "linux" or bool(sandbox_problem()), reason="needs bubblewrap")
def test_commands_ask_on_a_worker_with_no_sandbox(
    project, model, add_worker, tmp_path, monkeypatch, nap
):
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    guarded = add_worker("special")
    go = threading.Event()
    model.on("Run", [Turn("", run_command("touch x"), hold=go), *[Turn("", run_command(nap))] * 2])
    project.ask = "risky"
    instance = project.spawn("Run", resources={"special": 1})
    until(lambda: model.requests)
    bare = add_worker("special", PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    guarded.kill()
    until(lambda: state(instance).details["worker"] not in project.cluster.nthreads())
    go.set()

    (request,) = until(lambda: project.requests)
    assert "not run" in model.requests[-1].last and not (instance.path / "x").exists()
    assert "no sandbox" in state(instance).details["unsandboxed"]
    project.sandbox = True
    assert "sandbox=True" in project.spawn("Strict", resources={"special": 1}).wait(120).error

    request.approve(scope="task")
    until(lambda: running(nap))
    monkeypatch.setattr(leases, "PATIENCE_SECONDS", 0)
    bare.kill()
    assert instance.wait(120).status == "failed" and "No worker has special=1" in instance.error
