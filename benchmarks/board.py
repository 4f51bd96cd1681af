"""The dashboard and the cards: opening, clicking under load, and what the kernel sends."""

import statistics
import time
from collections import Counter
from contextlib import suppress
from queue import Empty

import msgspec
from harness import STREAMING, judge, scripted
from jupyter_client.manager import run_kernel
from servers import Lab, lab_for

import jupyter_agents as ja

IOPUB_LIMIT = 1000  # messages a second
ASKING = """
model.on("Ask", lambda request: call("ask_user", question=f"{request.turn}?", choices=["Yes"]))
"""
# Milliseconds from an action in the page until a condition holds there.
TIMED = """async ([act, reached]) => {
    const began = performance.now();
    eval(act);
    while (!eval(reached)) await new Promise(resolve => setTimeout(resolve, 2));
    return performance.now() - began;
}"""


def fill(project: ja.Project, count: int) -> None:
    """Copies of a finished instance, a tenth of them failed."""
    record = project.engine.record
    states = record.select()
    brief = record.brief(states[0].id)
    with record.transaction():
        for n in range(len(states), count):
            status = "done" if n % 10 else "failed"
            copy = msgspec.structs.replace(states[0], id=f"{n:010x}", status=status, batch=str(n))
            record.create(copy, brief)


def time_to_open(lab: Lab) -> float:
    times = []
    for _ in range(11):
        lab.close_all()
        time.sleep(0.5)
        act = "jupyterapp.commands.execute('jupyter-agents:open-tab')"
        times.append(lab.page.evaluate(TIMED, [act, "document.querySelector('.ja-row')"]))
    return statistics.median(times)


def time_to_answer(lab: Lab) -> float:
    """From the click until the board shows what the agent asks next."""
    times = []
    for _ in range(15):
        box = lab.page.locator(".ja-request")
        shown = box.get_attribute("data-request")
        time.sleep(0.7)
        act = "document.querySelector('.ja-request button').click()"
        reached = f"document.querySelector('.ja-request:not([data-request=\"{shown}\"])')"
        times.append(lab.page.evaluate(TIMED, [act, reached]))
    return statistics.median(times)


def in_the_browser() -> None:
    with scripted(STREAMING + ASKING) as project, lab_for(project) as lab:
        fill(project, 100)
        few = time_to_open(lab)
        project.spawn("Ask on", read_only=True)
        idle = time_to_answer(lab)
        project.map("Stream {}", range(64), read_only=True)
        time.sleep(5)
        busy = time_to_answer(lab)
        project.instances.cancel()
        fill(project, 10_000)
        many = time_to_open(lab)
    judge(f"opening with 10,000 and 100: {many:.0f} and {few:.0f} ms", many / few, 2)
    judge(f"a click with 64 streaming and idle: {busy:.0f} and {idle:.0f} ms", busy / idle, 2)


def from_the_kernel(cards: int) -> None:
    """With no routes, so that everything goes over the comms."""
    with scripted(STREAMING) as project, run_kernel() as client:
        settings = {"base_url": project.base_url, "api_key": "dummy", "max_parallel": None}
        client.execute(
            f"import jupyter_agents as ja; p = ja.Project({str(project.path)!r}, **{settings})\n"
            f"for n in range({cards}): display(p.spawn(f'Stream {{n}}', read_only=True))",
            allow_stdin=True,
        )
        bundles = 0
        while (message := client.get_iopub_msg(120))["content"].get("execution_state") != "idle":
            bundles += len(str(message["content"])) > 100_000
        by_second: Counter[object] = Counter()
        began = time.monotonic()
        while time.monotonic() - began < 10:
            with suppress(Empty):
                by_second[client.get_iopub_msg(1)["header"]["date"].replace(microsecond=0)] += 1
    peak = max(by_second.values())
    judge(f"{cards} live cards: at most {peak} messages a second", peak / IOPUB_LIMIT, 0.1)
    judge(f"{cards} live cards: copies of the bundle sent", bundles, 1)


if __name__ == "__main__":
    print("The dashboard and the cards")
    for count in (16, 128):
        from_the_kernel(count)
    in_the_browser()
