"""Kill a real kernel at random moments among working instances, with requests faulted.

python tests/soak.py --kills 200
"""

import argparse
import os
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from kernels import kernel_in
from repos import git, make_repo
from scripts import read_file, run_command, write_file

import jupyter_agents as ja
from jupyter_agents.testing import ScriptedModel, Turn

FAULTS = ("429", "500", "529", "error_event", "cut")
ROUNDS = 5  # of writing, running and reading, for each instance
QUICK_RETRIES = "from jupyter_agents.agent.model import pacing; pacing.FIRST_WAIT = 0.05"


def turns(random, marker):
    """Each command leaves a line, so that one which ran twice shows."""
    for n in range(ROUNDS):
        for step in (
            write_file(f"written/{n}", f"{n}\n"),
            run_command(f"echo {n} >> ran; sleep 0.0{marker}; sleep 600.{marker} &"),
            read_file(f"written/{n}"),
        ):
            faults = [random.choice(FAULTS)] if random.random() < 0.35 else []  # 20% of requests
            yield Turn("Next.", step, thinking="Hm.", faults=faults, gap=0.01)


def soak(folder, model, kills, instances=16, seed=0):
    """Returns how many instances finished, and how many calls a kill cut short."""
    chance, marker = random.Random(seed), f"5{os.getpid()}"
    repo = make_repo(folder / "project", {"a.py": "A = 1\n"})
    settings = model.settings | {"ask": "never", "spend_limit": None, "daily_limit": None}
    waves = []
    for life in range(kills + 1):
        with kernel_in(repo, settings) as kernel:
            kernel.run(f"{QUICK_RETRIES}; import anthropic; p.resume()")
            unfinished = int(kernel.run("sum(one.status != 'done' for one in p.instances)"))
            if life < kills and (
                names := [f"[[{life}-{n}]]" for n in range(instances - unfinished)]
            ):
                for name in names:
                    model.on(name, list(turns(chance, marker)))
                waves += names
                kernel.run(f"for name in {names}: p.spawn(name)")
            if life == kills:
                kernel.run("p.instances.wait();")
            else:
                time.sleep(chance.uniform(0, 1.5))
                kernel.kill()

    unknown = 0
    with ja.Project(repo) as project:
        assert len(project.instances) == len(waves)
        for one in project.instances:
            assert one.status == "done", (one.id, one.status, one.error)
            saved = {path: git(repo, "show", f"{one.branch}:{path}") for path in one.files.path}
            ran = Counter(saved.get("ran", "").split())
            assert set(ran.values()) <= {1}, f"a command ran twice in {one.id}: {ran}"
            results = one.events.query("kind == 'result'")
            cut = results.text.str.startswith("Outcome unknown")
            unknown += cut.sum()
            for step in results[~cut].itertuples():
                if step.tool == "write_file":
                    assert saved[step.subject] == step.subject[-1]
                elif step.tool == "run_command":
                    assert step.subject.split()[1] in ran, f"{one.id} lost a command's write"
    left = [
        p for p in psutil.process_iter(["cmdline"]) if marker in " ".join(p.info["cmdline"] or ())
    ]
    assert not left, left
    assert not model.violations and not git(repo, "status", "--porcelain")
    return len(waves), int(unknown)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp, ScriptedModel() as server:
        os.environ["JUPYTER_AGENTS_HOME"] = f"{temp}/home"
        finished, cut = soak(Path(temp), server, options.kills, seed=options.seed)
        faulted = sum(bool(request.fault) for request in server.requests) / len(server.requests)
    print(f"{finished} instances finished; {cut} calls were cut; {faulted:.0%} of requests faulted")
