"""The cost of a turn, beside raw aiohttp, the SDK's tool runner, pydantic-ai and deepagents.

Each agent streams 200 pieces of text and reads a file on every turn. Each contestant runs in a
fresh process, and the scripted server in this one. For the frameworks, install
`pydantic-ai-slim[anthropic]` and `deepagents`, here or in the Python named by --peers-python.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from contest import ANSWER

from jupyter_agents.testing import ScriptedModel, Turn, call

HERE = Path(__file__).resolve().parent
US = "jupyter-agents"
FRAMEWORKS = {"pydantic-ai": "pydantic_ai", "deepagents": "deepagents"}  # and their modules
QUIET = {"LANGSMITH_TRACING": "false", "PYDANTIC_AI_NO_BANNER": "1", "DO_NOT_TRACK": "1"}
DELTAS = 200

Result = dict[str, float]


@dataclass(frozen=True)
class Job:
    agents: int = 16
    turns: int = 20
    file_bytes: int = 8192
    latency: float = 0.0


def run_once(name: str, job: Job) -> Result:
    # deepagents brings its own read_file, whose argument has another name.
    arguments = {"file_path": "/notes.txt"} if name == "deepagents" else {"path": "notes.txt"}
    turn = Turn("café " * DELTAS, call("read_file", **arguments), deltas=DELTAS)
    ours = [sys.executable, HERE / "contestant.py"]
    command = ours if name == US else [options.peers_python, HERE / "peers.py", name]
    with (
        tempfile.TemporaryDirectory() as home,
        ScriptedModel(latency=job.latency, strict=False) as model,
    ):
        model.on("Study", [*[turn] * job.turns, ANSWER])
        environment = {"PATH": os.environ["PATH"], "HOME": home, **QUIET}
        folder = make_project(Path(home, "project"), job.file_bytes, environment)
        environment |= {"STANDIN_URL": model.url, "WORKDIR": str(folder)}
        environment |= {"AGENTS": str(job.agents), "BRIEF": "Study notes.txt and report."}
        output = subprocess.check_output(command, cwd=folder, env=environment)
    if len(model.requests) != (job.agents + 1) * (job.turns + 1):
        sys.exit(f"{name} made {len(model.requests)} requests, which is not the job.")
    if model.requests[-1].usage["input_tokens"] < job.turns * job.file_bytes / 4:
        sys.exit(f"{name} did not send the file on every turn.")
    result: Result = json.loads(output.splitlines()[-1])
    return result | {"cpu_ms": 1000 * result["cpu"] / job.agents / (job.turns + 1)}


def make_project(folder: Path, size: int, environment: dict[str, str]) -> Path:
    folder.mkdir()
    (folder / "notes.txt").write_text((("x" * 127 + "\n") * (size // 128 + 1))[:size])
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Add notes"]):
        subprocess.run(git + step, cwd=folder, env=environment, check=True, capture_output=True)
    return folder


def compare(names: list[str], job: Job, key: str) -> dict[str, float]:
    """The median for each. They take turns, so that noise hits all alike."""
    rounds = [{name: run_once(name, job)[key] for name in names} for _ in range(options.repeat)]
    medians = {name: statistics.median(found[name] for found in rounds) for name in names}
    for name, value in medians.items():
        print(f"  {name:16}{value:8.2f}")
    return medians


def judge(what: str, value: float, goal: float) -> None:
    print(f"  {what}: {value:.3f} (goal: at most {goal}){'' if value <= goal else '  MISSED'}")


def judge_frameworks(found: dict[str, float], goal: float) -> None:
    if times := [found[name] for name in FRAMEWORKS if name in found]:
        judge("times the faster framework", found[US] / min(times), goal)


def contestants() -> list[str]:
    names = ["floor", "sdk-runner"]
    for name, module in FRAMEWORKS.items():
        probe = f"import importlib.util as u; exit(not u.find_spec({module!r}))"
        if subprocess.call([options.peers_python, "-c", probe]):
            print(f"  {name} is not installed")
        else:
            names.append(name)
    return [*names, US]


def cpu() -> None:
    print("CPU per turn, 16 agents (ms)")
    found = compare(contestants(), Job(), "cpu_ms")
    judge("times the SDK's tool runner", found[US] / found["sdk-runner"], 0.4)
    judge_frameworks(found, 0.125)


def growth() -> None:
    print("CPU per turn around turn 20 and turn 200, 500-byte results (ms)")

    def around(turn: int) -> float:
        """A longer run less a shorter one leaves the cost of the turns between."""
        job = Job(file_bytes=500)
        short, long = (
            min(run_once(US, replace(job, turns=turn + d))["cpu"] for _ in range(options.repeat))
            for d in (-span(turn), span(turn))
        )
        return 1000 * (long - short) / (2 * span(turn) * job.agents)

    def span(turn: int) -> int:
        return turn * 3 // 4 if turn < 100 else turn // 4

    early, late = around(20), around(200)
    print(f"  turn 20: {early:.2f}, turn 200: {late:.2f}")
    judge("turn 200 against turn 20", late / early, 2)


def wall() -> None:
    print("Wall time, 64 agents, 200 ms latency (s)")
    found = compare(contestants(), Job(agents=64, latency=0.2), "wall")
    judge("times the floor", found[US] / found["floor"], 1.15)
    judge_frameworks(found, 0.5)


def crowd() -> None:
    print("1,000 read-only agents at once")
    job = Job(agents=1000, latency=0.2)
    found = run_once(US, job)
    print(f"  all finished in {found['wall']:.1f} s, at {found['cpu_ms']:.2f} ms of CPU per turn")
    judge("MB for each", (found["rss_mb"] - found["rss_before_mb"]) / job.agents, 1)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (cpu, growth, wall, crowd)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--peers-python", default=sys.executable)
    options = parser.parse_args()
    for name in options.only:
        measures[name]()
