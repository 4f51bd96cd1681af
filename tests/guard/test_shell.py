import asyncio
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from scripts import until
from shells import both_ways, marked, runner

from jupyter_agents.core.errors import ToolError
from jupyter_agents.workspace.commands import output
from jupyter_agents.workspace.commands.shell import Shell

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands daemons back")


def daemons(mark):
    """Starts three sleepers: in the background, in a new session, and one that shuns SIGTERM."""
    start = f"setsid --fork env -i sleep {mark}"
    return f"sleep {mark} & {start}; (trap '' TERM; {start} >/dev/null 2>&1)"


def sleepers(mark):
    return [process for process in marked(mark) if process.info["cmdline"][0] == "sleep"]


@both_ways
def test_a_command_runs_unattended_in_the_workspace(checkout, sandbox):
    run = runner(checkout, sandbox)
    done = run(r"pwd; cat; echo error >&2; printf 'é\xff'; git log -1 --format=%n%s; exit 3")
    assert (done.exit_code, done.output) == (3, f"{checkout.root}\nerror\né\ufffd\nStart\n")
    assert run("yes | head -1").output == "y\n"
    assert run("kill -9 $$").exit_code == 137
    assert run("read answer < /dev/tty").exit_code == 1


@pytest.mark.parametrize("text", ["echo \0", "echo " + "x" * 200_000], ids=["NUL", "long"])
def test_a_command_that_cannot_be_started_is_refused(checkout, text):
    with pytest.raises(ToolError):
        runner(checkout)(text)


@both_ways
def test_long_output_keeps_its_ends_and_is_whole_in_a_file(checkout, sandbox):
    run = runner(checkout, sandbox)
    text = run("seq 100000").output
    assert text.startswith("1\n2\n") and text.endswith("99999\n100000\n") and len(text) < 31_000
    file = re.search(r"whole output is in (.*)\]", text)[1]
    assert Path(file).read_text().split() == [str(n) for n in range(1, 100_001)]
    assert run(f"sed -n 50000p {file}").output == "50000\n"


def test_endless_output_is_stopped_and_old_files_go(checkout, monkeypatch):
    monkeypatch.setattr(output, "MOST", 2**21)
    monkeypatch.setattr(output, "FILES_KEPT", 2)
    run = runner(checkout)
    for _ in range(3):
        done = run("yes")
        assert done.exit_code and "Stopped after 2 MB" in done.output
    sizes = [file.stat().st_size for file in (checkout.scratch / "output").iterdir()]
    assert len(sizes) == 2 and max(sizes) <= 3 * 2**20


@both_ways
def test_the_time_limit_ends_a_command(checkout, sandbox, mark):
    assert runner(checkout, sandbox)(f"sleep {mark}; :", timeout=0.3).exit_code is None
    assert not marked(mark)


@on_linux
@both_ways
def test_daemons_end_with_their_command(checkout, sandbox, mark):
    done = runner(checkout, sandbox)(f"{daemons(mark)}; echo started")
    assert (done.exit_code, done.output, marked(mark)) == (0, "started\n", [])


@on_linux
@both_ways
def test_daemons_end_on_cancel(checkout, sandbox, mark):
    async def cancel():
        shell = Shell(checkout, sandbox=sandbox)
        task = asyncio.create_task(shell.run(f"{daemons(mark)}; wait", timeout=120))
        await asyncio.to_thread(lambda: len(sleepers(mark)) == 3)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    assert not marked(mark)


@both_ways
def test_a_cancel_while_it_starts_leaves_nothing(checkout, sandbox, mark):
    async def cancel():
        shell = Shell(checkout, sandbox=sandbox)
        await shell.run("true", timeout=120)
        for delay in range(0, 40, 4):
            task = asyncio.create_task(shell.run(f"sleep {mark}", timeout=120))
            await asyncio.sleep(delay / 1000)
            task.cancel()
            await asyncio.wait([task])

    asyncio.run(cancel())
    assert not marked(mark)


KERNEL = """
import os, signal, sys, time
from shells import checkout_of, runner
from scripts import until
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
project, home, sandbox, command = sys.argv[1:]
print(runner(checkout_of(project, home), sandbox == "True")(command).output, end="")
"""


def start_kernel(checkout, sandbox, command):
    line = [sys.executable, "-c", KERNEL, checkout.project, checkout.root.parent, str(sandbox)]
    return subprocess.Popen(
        [*line, command],
        cwd=Path(__file__).parents[1],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@on_linux
@both_ways
def test_daemons_end_when_the_kernel_is_killed(checkout, sandbox, mark):
    with start_kernel(checkout, sandbox, f"{daemons(mark)}; wait") as kernel:
        until(lambda: len(sleepers(mark)) == 3)
        os.killpg(kernel.pid, signal.SIGKILL)
    until(lambda: not marked(mark))


@both_ways
def test_a_kernel_interrupt_never_reaches_a_command(checkout, sandbox):
    command = "touch started; until [ -e go ]; do sleep 0.02; done; echo finished"
    with start_kernel(checkout, sandbox, command) as kernel:
        until((checkout.root / "started").exists)
        os.killpg(kernel.pid, signal.SIGINT)
        assert kernel.stdout.readline() == "interrupted\n"
        (checkout.root / "go").touch()
        assert kernel.stdout.read() == "finished\n"


@both_ways
def test_a_long_lived_program_talks_over_pipes_until_the_shell_closes(checkout, sandbox, mark):
    async def talk():
        shell = Shell(checkout, sandbox=sandbox)
        script = f'read name; echo "$GREETING $name"; exec sleep {mark}'
        process = await shell.start(["sh", "-c", script], env={"GREETING": "Hi"}, pipes=True)
        process.stdin.write(b"you\n")
        assert await process.stdout.readline() == b"Hi you\n"
        missing = await shell.start(["no-such-program"])
        assert await missing.wait() and "no-such-program" in await missing.errors()
        await shell.close()

    asyncio.run(talk())
    assert not marked(mark)


@both_ways
def test_secrets_and_ways_to_the_kernel_are_not_in_the_environment(checkout, sandbox, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GH_TOKEN", "JUPYTER_SERVER_URL", "JPY_SESSION_NAME"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:hunter2@localhost/db")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    text = runner(checkout, sandbox)("env; cat /proc/$PPID/environ").output
    assert "hunter2" not in text and "JUPYTER_" not in text and "OMP_NUM_THREADS=3" in text
