"""The time that a Dask cluster adds to each tool call, beside the same call on this machine.

The workers are processes on loopback, so a real network adds two round trips to each command.
CPU is that of this process, which holds the kernel's side, the Client and the scheduler.
"""

import argparse
import asyncio
import os
import statistics
import time
from collections.abc import Awaitable, Callable

from distributed import Client, LocalCluster
from harness import module_path, modules, repository

import jupyter_agents as ja
from jupyter_agents.core.brief import Brief
from jupyter_agents.engine.engine import Engine
from jupyter_agents.engine.thread import call
from jupyter_agents.workspace.base import Workspace

Times = dict[str, tuple[float, float]]  # the median wait and the mean CPU, in milliseconds


async def timed(action: Callable[[], Awaitable[object]], repeats: int) -> tuple[float, float]:
    await action()
    waits, cpu = [], time.process_time()
    for _ in range(repeats):
        began = time.perf_counter()
        await action()
        waits.append(time.perf_counter() - began)
    return statistics.median(waits) * 1000, (time.process_time() - cpu) / repeats * 1000


async def measure(engine: Engine, repeats: int) -> Times:
    opened: list[Workspace] = []

    async def start() -> None:
        opened.append(await engine.places.open(os.urandom(4).hex(), Brief("Measure"), None))
        await opened[-1].run("true", timeout=60)

    async def read() -> bytes | None:
        return await workspace.read(await workspace.locate(module_path(0)))

    async def edit() -> None:
        location = await workspace.locate(module_path(0), writing=True)
        await workspace.write(location, os.urandom(1000), replacing=await read())

    def command(text: str) -> Callable[[], Awaitable[object]]:
        return lambda: workspace.run(text, timeout=60)

    times = {"start, to the first command's end": await timed(start, 3)}
    workspace = opened[0]
    for name, action, count in (
        ("read a file", read, repeats),
        ("edit a file", edit, repeats),
        ("run `true`", command("true"), repeats),
        ("run a command that writes 1 kB", command("head -c 1000 /dev/zero > small"), repeats),
        ("run a command that writes 50 MB", command("head -c 50000000 /dev/urandom > big"), 3),
        ("run_python `1`", lambda: workspace.python("1", timeout=60), repeats),
    ):
        times[name] = await timed(action, count)
    await asyncio.gather(*(one.close() for one in opened))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    with repository(modules(options.files)) as root:
        folder = root.parent
        where = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "local_directory": f"{folder}/dask",
        }
        with ja.Project(root) as project:
            local = call(measure(project.engine, options.repeats))
            with LocalCluster(n_workers=1, **where) as cluster, Client(cluster) as client:
                project.cluster = client
                remote = call(measure(project.engine, options.repeats))
                project.close()
                while any(folder.glob("dask/*/*/jupyter-agents-*")):
                    time.sleep(0.1)  # Dask gives a closing worker too little time to delete it
    print(f"{options.files:,} files; milliseconds\n")
    print("| call | here | on a worker | added | added CPU |\n|---|---|---|---|---|")
    for name, (wait, cpu) in local.items():
        far, far_cpu = remote[name]
        print(f"| {name} | {wait:.1f} | {far:.1f} | {far - wait:.1f} | {far_cpu - cpu:.1f} |")


if __name__ == "__main__":
    main()
