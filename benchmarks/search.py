"""search_files on 20,000 files, beside git grep."""

import random
import subprocess
from pathlib import Path

from harness import judge, scripted, seconds

from jupyter_agents.core.brief import Brief
from jupyter_agents.engine.thread import call
from jupyter_agents.workspace.base import Selection, Workspace

PATTERNS = ("name_4242\\b", "no such text", r"def \w+_77777\(", "return")


def source(chance: random.Random) -> str:
    names = (chance.randrange(10**6) for _ in range(30))
    return "".join(f"def name_{n}(value):\n    return value + {n % 97}\n\n" for n in names)


async def search(workspace: Workspace, pattern: str) -> None:
    selection = Selection(await workspace.locate("."), None, bool)
    await workspace.search(pattern, selection, ignore_case=False, limit=200)


def compare(root: Path, workspace: Workspace, pattern: str) -> None:
    grep = ["git", "grep", "-nP", pattern]
    theirs = min(
        seconds(lambda: subprocess.run(grep, cwd=root, capture_output=True)) for _ in range(5)
    )
    ours = min(seconds(lambda: call(search(workspace, pattern))) for _ in range(5))
    judge(f"{pattern}: {ours * 1000:.0f} ms against {theirs * 1000:.0f} ms", ours / theirs, 1.5)


if __name__ == "__main__":
    print(__doc__)
    chance = random.Random(0)
    files = {f"src/{n % 200}/{n}.py": source(chance) for n in range(20_000)}
    with scripted(files=files) as project:
        reader = call(project.engine.places.open("reader", Brief("Search", read_only=True), None))
        for pattern in PATTERNS:
            compare(project.path, reader, pattern)
