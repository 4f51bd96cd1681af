"""The cost of a turn, beside raw aiohttp, the SDK's tool runner, pydantic-ai and deepagents.

Each agent streams 200 pieces of text and reads a file on every turn. Each contestant runs in a
fresh process, and the scripted server in this one. The frameworks come with the `bench` extra;
--peers-python, or $PEERS_PYTHON, names another Python that has them.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from contest import ANSWER
from harness import judge, repository

from jupyter_agents.testing import ScriptedModel, Turn, call

HERE = Path(__file__).resolve().parent
US = "jupyter-agents"
FRAMEWORKS = ("pydantic-ai", "deepagents")
CONTESTANTS = ("floor", "sdk-runner", *FRAMEWORKS, US)
QUIET = {"LANGSMITH_TRACING": "false", "PYDANTIC_AI_NO_BANNER": "1", "DO_NOT_TRACK": "1"}
DELTAS = 200
BRIEF = "Study notes.txt and report."
LONG_SECONDS = 10  # a run this long has averaged out its own noise, and is not repeated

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
    notes = (("x" * 127 + "\n") * (job.file_bytes // 128 + 1))[: job.file_bytes]
    with (
        repository({"notes.txt": notes}) as root,
        ScriptedModel(latency=job.latency, strict=False) as model,
    ):
        model.on("Study", [*[turn] * job.turns, ANSWER])
        environment = {"PATH": os.environ["PATH"], "HOME": str(root.parent), **QUIET}
        environment |= {"MODEL_URL": model.url, "AGENTS": str(job.agents), "BRIEF": BRIEF}
        output = subprocess.check_output(command, cwd=root, env=environment)
    if len(model.requests) != (job.agents + 1) * (job.turns + 1):
        sys.exit(f"{name} made {len(model.requests)} requests, which is not the job.")
    if model.requests[-1].usage["input_tokens"] < job.turns * job.file_bytes / 4:
        sys.exit(f"{name} did not send the file on every turn.")
    result: Result = json.loads(output.splitlines()[-1])
    return result | {"cpu_ms": 1000 * result["cpu"] / job.agents / (job.turns + 1)}


def compare(job: Job, key: str) -> dict[str, float]:
    """The median for each. They take turns, so that noise hits all alike."""
    results: dict[str, list[Result]] = {name: [] for name in CONTESTANTS}
    for _ in range(options.repeat):
        for name, runs in results.items():
            if not runs or runs[0]["wall"] < LONG_SECONDS:
                runs.append(run_once(name, job))
    medians = {name: statistics.median(run[key] for run in runs) for name, runs in results.items()}
    for name, value in medians.items():
        print(f"  {name:16}{value:8.2f}")
    return medians


def judge_frameworks(found: dict[str, float], goal: float) -> None:
    judge("times the faster framework", found[US] / min(found[name] for name in FRAMEWORKS), goal)


def cpu() -> None:
    print("CPU per turn, 16 agents (ms)")
    found = compare(Job(), "cpu_ms")
    judge("times the SDK's tool runner", found[US] / found["sdk-runner"], 0.4)
    judge_frameworks(found, 0.125)


def growth() -> None:
    print("CPU per turn around turn 20 and turn 200, 500-byte results (ms)")

    def around(turn: int, span: int) -> float:
        """A longer run less a shorter one leaves the cost of the turns between."""
        jobs = [Job(turns=turns, file_bytes=500) for turns in (turn - span, turn + span)]
        short, long = (min(run_once(US, job)["cpu"] for _ in range(options.repeat)) for job in jobs)
        return 1000 * (long - short) / (2 * span * jobs[0].agents)

    early, late = around(20, 15), around(200, 50)
    print(f"  turn 20: {early:.2f}, turn 200: {late:.2f}")
    judge("turn 200 against turn 20", late / early, 2)


def wall() -> None:
    print("Wall time, 64 agents, 200 ms latency (s)")
    found = compare(Job(agents=64, latency=0.2), "wall")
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
    parser.add_argument("--peers-python", default=os.environ.get("PEERS_PYTHON", sys.executable))
    options = parser.parse_args()
    # The server holds a connection for each agent.
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    for name in options.only:
        measures[name]()
