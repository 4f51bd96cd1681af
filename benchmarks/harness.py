"""A throwaway project on a scripted model that runs in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import jupyter_agents as ja

UNLIMITED = {"spend_limit": None, "daily_limit": None, "max_parallel": None, "max_turns": None}


@contextmanager
def scripted(script: str = "", files: Mapping[str, str] | None = None) -> Iterator[ja.Project]:
    """`script` is Python that calls `model.on`."""
    with tempfile.TemporaryDirectory() as temp:
        os.environ["JUPYTER_AGENTS_HOME"] = f"{temp}/home"
        root = Path(temp, "project")
        for name, text in (files or {"notes.txt": "Notes\n"}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for step in (
            ["init"],
            ["config", "user.name", "benchmark"],
            ["config", "user.email", "benchmark@example.invalid"],
            ["add", "."],
            ["-c", "gc.auto=0", "commit", "-m", "Start"],
        ):
            subprocess.run(["git", *step], cwd=root, check=True, capture_output=True)
        Path(temp, "script.py").write_text(f"from jupyter_agents.testing import *\n{script}")
        serve = [sys.executable, "-m", "jupyter_agents.testing", f"{temp}/script.py", "--lax"]
        pipe = subprocess.PIPE
        with subprocess.Popen(serve, stdin=pipe, stdout=pipe, text=True) as server:
            url = server.stdout.readline().strip()
            with ja.Project(root, base_url=url, api_key="dummy", **UNLIMITED) as project:
                project.spawn("Warm up", read_only=True).wait()
                yield project


def seconds(step: Callable[[], object]) -> float:
    began = time.perf_counter()
    step()
    return time.perf_counter() - began
