"""A run's wall time against its critical path, on seeded random graphs of 50 tasks."""

import random

from harness import judge, scripted, seconds

TASKS = 50
SCRIPT = """
def play(request):
    _, id, duration, writes = request.opening.split()[:4]
    last = Turn("Done.", delay=float(duration))
    return [call("write_file", path=id, content=id), last] if writes == "writes" else [last]
model.on("Take", play)
"""


def graph(seed: int, kind: str) -> tuple[list[dict[str, object]], float]:
    """The plan, and the length of its longest chain."""
    chance, plan, ends = random.Random(seed), [], {}
    for id in (f"t{n}" for n in range(TASKS)):
        needs = chance.sample(sorted(ends), min(len(ends), chance.randint(0, 3)))
        duration = round(chance.uniform(1, 4), 2)
        ends[id] = duration + max((ends[other] for other in needs), default=0)
        outcome = f"Take {id} {duration} {kind}"
        plan.append({"id": id, "role": "implement", "outcome": outcome, "depends_on": needs})
    return plan, max(ends.values())


def measure(seed: int, kind: str) -> None:
    plan, critical = graph(seed, kind)
    with scripted(SCRIPT) as project:
        options = {"plan": plan, "max_agents": None, "max_parallel": None}
        wall = seconds(lambda: project.coordinate("Objective", **options).wait())
        assert project.runs[0].status == "needs_review", project.runs[0].error
    judge(
        f"seed {seed}, each task {kind}: {wall:.1f} s over {critical:.1f} s", wall / critical, 1.1
    )


if __name__ == "__main__":
    print("A run of 50 tasks, against its critical path")
    for kind in ("answers", "writes"):
        for seed in (1, 2):
            measure(seed, kind)
