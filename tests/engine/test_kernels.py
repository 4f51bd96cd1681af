"""Real kernels that are restarted, killed, interrupted and used side by side."""

import os
import subprocess
import sys
import threading

import psutil
import pytest
from kernels import kernel_in
from repos import git, write
from scripts import read_file, run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.testing import Turn


@pytest.fixture
def kernel(repo, model):
    env = {"JPY_SESSION_NAME": str(repo / "work.ipynb")}
    with kernel_in(repo, model.settings | {"ask": "never"}, env) as kernel:
        yield kernel


def sleepers(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


@pytest.mark.parametrize("how", ["shutdown", "kill"])
def test_work_survives_the_kernel_and_a_call_under_way_is_not_repeated(
    kernel, project, model, repo, how
):
    seconds = f"600.{os.getpid()}"
    command = f"echo ran >> log; setsid sleep {seconds} & sleep {seconds}"
    model.on(
        "Job", [write_file("a.py", "A = 2\n"), Turn("", run_command(command), read_file("log"))]
    )
    kernel.run("job = p.spawn('Job')")
    until(lambda: len(sleepers(seconds)) == 2)
    (job,) = project.instances
    assert job.status == "running" and len(project.resume()) == 0

    kernel.kill() if how == "kill" else kernel.manager.shutdown_kernel()
    assert job.status == "interrupted"
    assert git(repo, "show", f"{job.branch}:a.py") == "A = 2"
    until(lambda: not sleepers(seconds))
    assert project.resume() == [job] and job.wait().status == "done"
    unknown, log = model.requests[-1].results[-2:]
    assert unknown.startswith("Outcome unknown") and log.count("ran") == 1
    assert job.merge().files == ["a.py", "log"]


def test_another_kernel_answers_merges_and_cancels(kernel, project, model, repo):
    model.on("Ask", [write_file("a.py", "A = 2\n")])
    model.on("Hang", [Turn("Never.", hold=threading.Event())])
    kernel.run("p.ask = 'always'; asker, hanger = p.spawn('Ask'), p.spawn('Hang')")
    kernel.client.execute("import time; time.sleep(600)")
    until(lambda: project.requests)[0].approve()
    assert project["Ask"].wait().merge().files == ["a.py"]
    project["Hang"].cancel()
    assert project["Hang"].status == "cancelled"


def test_open_requests_come_back(kernel, project, model):
    model.on("Ask", [run_command("touch approved")])
    kernel.run("p.ask = 'always'; p.spawn('Ask')")
    (lost,) = until(lambda: project.requests)
    kernel.kill()
    assert not project.requests and not lost.approve()
    project.ask = "always"
    (job,) = project.resume()
    until(lambda: project.requests)[0].approve()
    assert job.wait().files.path.tolist() == ["approved"]


def test_interrupting_stops_only_the_wait(kernel, project, model):
    model.on(
        "Job", [run_command("touch began; until [ -e go ]; do sleep 0.05; done; echo survived")]
    )
    kernel.run("job = p.spawn('Job')")
    kernel.client.execute("job.wait()", stop_on_error=False)
    job = project["Job"]
    until(lambda: job.path and (job.path / "began").exists())
    kernel.manager.interrupt_kernel()
    assert kernel.client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
    (job.path / "go").touch()
    assert job.wait().status == "done" and "survived" in model.requests[-1].last


def test_wait_asks_through_input_where_no_click_arrives(repo, model):
    model.on("Ask", [run_command("touch yes"), run_command("touch no")])
    with kernel_in(repo, model.settings | {"ask": "always"}) as kernel:
        shown = kernel.run("job = p.spawn('Ask').wait()", typed=["y", "Leave that"])
        assert "touch yes" in shown and "Leave that" in model.requests[-1].last
        assert kernel.run("job.files.path.tolist()") == "['yes']"
        with pytest.raises(AssertionError, match="NeedsYou"):
            kernel.run("await p.spawn('Ask again')")


def test_rerunning_a_cell_reattaches_though_its_notebook_was_saved(kernel, model, repo):
    notebook = '{"cells": [{"cell_type": "code", "source": "%s", "outputs": [%s]}]}'
    write(repo, {"work.ipynb": notebook % ("x", "")})
    model.on("Job", [run_command("true"), read_file("work.ipynb")])
    cell = "[job.wait().id for job in (p.spawn('Job'), p.spawn('Job'))]"
    first = kernel.run(cell)
    assert len(set(eval(first))) == 2
    write(repo, {"work.ipynb": notebook % ("x", "{}")})
    assert kernel.run(cell) == first
    write(repo, {"work.ipynb": notebook % ("what it read has changed", "")})
    assert kernel.run(cell) != first


def test_one_whose_branch_is_gone_stays_stopped(project, model, repo, capsys):
    model.on("Job", [write_file("a.py", "A = 2\n"), Turn("Ok.", hold=threading.Event())])
    job = project.spawn("Job")
    until(lambda: len(model.requests) == 2)
    project.close()
    git(repo, "update-ref", "-d", f"refs/heads/{job.branch}")
    with ja.Project(repo, resume=True, **model.settings):
        assert job.status == "interrupted" and job.branch in job.error
    assert "Not resumed" in capsys.readouterr().out


def test_a_script_that_ends_at_once_leaves_its_work_interrupted_and_says_nothing(
    project, model, repo
):
    model.on("Job", [Turn("Never.", hold=threading.Event())])
    code = f"import jupyter_agents as ja; ja.Project(**{model.settings!r}).spawn('Job')"
    done = subprocess.run([sys.executable, "-c", code], cwd=repo, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert project.instances[0].status == "interrupted"
