"""Opening a project and spawning, with an empty record and with a very full one."""

import statistics
import time
from functools import partial

from harness import judge, scripted, seconds

import jupyter_agents as ja
from jupyter_agents.core.brief import Brief
from jupyter_agents.core.status import Status
from jupyter_agents.engine.intake import enrol

INSTANCES, EVENTS_EACH = 10_000, 100


def fill(project: ja.Project) -> None:
    record = project.engine.record
    with record.transaction():
        for n in range(INSTANCES):
            brief = Brief(f"Row {n}", read_only=True)
            state = enrol(project.engine, brief, "old", key=f"key{n}", status=Status.DONE)
            record.append(state.id, "status", report="A report. " * 100, ended=time.time())
            record.query(
                "WITH RECURSIVE n(i) AS (VALUES (2) UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                "INSERT INTO events (id, time, kind, data) SELECT ?, 0, 'note', ? FROM n",
                (EVENTS_EACH - 1, state.id, '{"text": "%s"}' % ("x" * 200)),
            )


def measure(*, full: bool) -> tuple[float, float]:
    with scripted() as project:
        if full:
            fill(project)
        settings = {"base_url": project.base_url, "api_key": project.api_key}
        project.close()
        opening, spawning = [], []
        for n in range(15):
            opening.append(seconds(lambda: ja.Project(project.path, **settings)))
            with ja.Project(project.path) as again:
                spawning.append(seconds(partial(again.spawn, f"Job {n}", read_only=True)))
                again[f"Job {n}"].wait()
    return statistics.median(opening), statistics.median(spawning)


if __name__ == "__main__":
    print(f"{INSTANCES:,} instances and {INSTANCES * EVENTS_EACH:,} events, against none")
    empty, full = measure(full=False), measure(full=True)
    for what, before, after in zip(("open", "spawn"), empty, full, strict=True):
        judge(f"{what}: {after * 1000:.1f} ms against {before * 1000:.1f} ms", after / before, 2)
