"""What the benchmarks share: a throwaway project on a scripted model, a clock and a verdict."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import jupyter_agents as ja

MISSED = "MISSED"  # run.py repeats the lines that end with it
UNLIMITED = {"spend_limit": None, "daily_limit": None, "max_parallel": None, "max_turns": None}
STREAMING = """
stream = Turn("word " * 200, call("read_file", path="notes.txt"), deltas=200, gap=0.02)
model.on("Stream", lambda request: stream)
"""


def seconds(step: Callable[[], object]) -> float:
    began = time.perf_counter()
    step()
    return time.perf_counter() - began


def judge(what: str, value: float, goal: float) -> None:
    verdict = "" if value <= goal else f"  {MISSED}"
    print(f"  {what}: {value:.3f} (goal: at most {goal}){verdict}")


def git(root: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def module_path(number: int) -> str:
    return f"package{number % 100}/module{number}.py"


def modules(count: int) -> dict[str, str]:
    return {module_path(number): f"VALUE = {number}\n" * 40 for number in range(count)}


@contextmanager
def repository(files: Mapping[str, str] | None = None) -> Iterator[Path]:
    """With its record in `agents` beside it. All that is put beside it is deleted with it."""
    with tempfile.TemporaryDirectory() as temp:
        os.environ["JUPYTER_AGENTS_HOME"] = f"{temp}/agents"
        root = Path(temp, "project").resolve()
        for name, text in (files or {"notes.txt": "Notes\n"}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        git(root, "init", "-b", "main")
        git(root, "config", "user.name", "Benchmark")
        git(root, "config", "user.email", "benchmark@example.invalid")
        git(root, "config", "gc.auto", "0")
        git(root, "add", "--all")
        git(root, "commit", "-m", "Start")
        git(root, "gc")
        yield root
        # Deleting a file mostly waits for the disk, so several at once are much quicker.
        with ThreadPoolExecutor(16) as pool:
            for folder, _, names in os.walk(temp):
                pool.submit(_delete, folder, names)


def _delete(folder: str, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            os.unlink(os.path.join(folder, name))


@contextmanager
def model_server(script: str) -> Iterator[dict[str, str]]:
    """The settings that reach it, in a process of its own. `script` calls `model.on`."""
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        print("from jupyter_agents.testing import *", script, sep="\n", file=file, flush=True)
        serve = [sys.executable, "-m", "jupyter_agents.testing", file.name, "--lax"]
        pipe = subprocess.PIPE
        with subprocess.Popen(serve, stdin=pipe, stdout=pipe, text=True) as server:
            yield {"base_url": server.stdout.readline().strip(), "api_key": "dummy"}


@contextmanager
def scripted(script: str = "", files: Mapping[str, str] | None = None) -> Iterator[ja.Project]:
    with (
        repository(files) as root,
        model_server(script) as settings,
        ja.Project(root, **settings, **UNLIMITED) as project,
    ):
        project.spawn("Warm up", read_only=True).wait()
        yield project
