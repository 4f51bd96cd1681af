"""What the tables use in the kernel, and the model that answers them."""

import itertools
import json
from pathlib import Path
from typing import Any, TypedDict

from harness import git, module_path
from servers import until

import jupyter_agents as ja
from jupyter_agents.testing import call

# The first line of a brief is its script: a list of turns, each a report or a list of calls.
SCRIPT = """
import json, re

def play(request):
    found = re.match("Play [0-9]+ (.*)", request.opening)
    turns = json.loads(found[1]) if found else []
    return [turn if isinstance(turn, str) else Turn("", *turn) for turn in turns]

model.on("Play ", play)
"""
_numbers = itertools.count()


class Verdict(TypedDict):
    score: int


def brief(*turns: Any) -> str:
    """Each is new, so that no earlier answer is reused."""
    script = [[turn] if isinstance(turn, dict) else turn for turn in turns]
    return f"Play {next(_numbers)} {json.dumps(script)}"


def write(path: str, lines: int = 50) -> dict[str, Any]:
    text = "".join(f"line {n} of {next(_numbers)}\n" for n in range(lines))
    return call("write_file", path=path, content=text)


def shell(command: str) -> dict[str, Any]:
    return call("run_command", command=command)


def report(paragraphs: int) -> str:
    """Each is about 500 characters, and cites a file."""
    words = "It **matters**, and here is why. " * 14
    return "\n\n".join(f"See `{module_path(n)}:1`. {words}" for n in range(paragraphs))


def study(turns: int) -> list[Any]:
    return [[call("read_file", path=module_path(n)) for n in (t, t + 1)] for t in range(turns)]


def writers(p: ja.Project, count: int, folder: str) -> ja.Group:
    """Scoped, so that they are quick to make."""
    briefs = (brief(write(f"{folder}/{n}.txt")) for n in range(count))
    return ja.Group(p.spawn(text, path_scope=folder) for text in briefs).wait()


def questions(p: ja.Project, count: int) -> ja.Group:
    briefs = [brief(call("ask_user", question=f"Is it {n}?")) for n in range(count)]
    return _asking(p.map("{}", briefs, read_only=True))


def approvals(p: ja.Project, count: int) -> ja.Group:
    paths = [f"shared{next(_numbers)}.txt" for _ in range(count)]
    rows = [{"brief": brief(write(path)), "path": path} for path in paths]
    return _asking(p.map("{brief}", rows, isolation="shared", path_scope="{path}"))


def _asking(group: ja.Group) -> ja.Group:
    until(lambda: len(group.requests) == len(group))
    return group


def plan(count: int) -> list[dict[str, Any]]:
    """Chains of five tasks, each of which writes a file."""
    folder = f"run{next(_numbers)}"
    return [
        {
            "id": f"t{n}",
            "role": "implement",
            "outcome": brief(write(f"{folder}/{n}.txt")),
            "path_scope": [folder],
            "depends_on": [f"t{n - 1}"] if n % 5 else [],
        }
        for n in range(count)
    ]


def delegation(count: int) -> str:
    steps = [{"id": str(n), "text": f"Step {n}"} for n in range(count)]
    spawns = [
        call("spawn_agent_instance", outcome=f"Study part {n}", read_only=True, step_id=n)
        for n in range(count)
    ]
    edit = write(f"task/{next(_numbers)}.txt", 100 * count)
    return brief(call("update_plan", steps=steps), spawns, call("await_agent_instance"), edit)


def commit(root: str, path: str, text: str) -> None:
    Path(root, path).parent.mkdir(exist_ok=True)
    Path(root, path).write_text(text)
    git(Path(root), "add", path)
    git(Path(root), "commit", "-m", f"Change {path}")
