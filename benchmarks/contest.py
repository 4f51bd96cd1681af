"""What every contestant of turns.py is given, and what it prints."""

import json
import os
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

API_KEY = "benchmark-key"
ANSWER = "The notes are in order."
MOST_TURNS = 1000


def given() -> tuple[str, str, list[str]]:
    """The server's URL, the brief for a warm-up, and the briefs to run at once."""
    brief = os.environ["BRIEF"]
    briefs = [f"{brief} ({number})" for number in range(int(os.environ["AGENTS"]))]
    return os.environ["MODEL_URL"], brief, briefs


def check(answers: Sequence[str | None]) -> None:
    if set(answers) != {ANSWER}:
        sys.exit(f"Wrong answers: {set(answers)}")


@contextmanager
def measured() -> Iterator[None]:
    before = _peak_mb()
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps({"wall": wall, "cpu": cpu, "rss_mb": _peak_mb(), "rss_before_mb": before}))


def _peak_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
