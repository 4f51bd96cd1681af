"""On a worker: the Dask task that holds an instance's place, and takes the kernel's calls."""

import asyncio
import time
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import get_worker, secede

from ...core.errors import Refused
from .. import disk
from .depot import Depot
from .messages import Outcome, WorkerLost
from .replica import Replica, outcome_of

VERSION = version("jupyter-agents")
POLL_SECONDS = 0.1
QUICK_SECONDS = 0.25  # a longer call lets go of its connection, of which a Client has only 512
KEPT_SECONDS = 900  # how long a project outlasts its last instance, if the kernel says nothing


class _Guest:
    """All that one kernel's project has on this worker. Used only on the worker's loop."""

    def __init__(self) -> None:
        self.depots: dict[str, Depot] = {}
        self.replicas: dict[str, Replica] = {}
        self.calls: defaultdict[str, dict[int, asyncio.Task[Any]]] = defaultdict(dict)
        self.expiry: asyncio.TimerHandle | None = None


_guests: dict[Path, _Guest] = {}


def hold(topic: str, key: str, expected: str) -> None:
    """Keep the task's resources for an instance, until the kernel lets go of the task or dies."""
    if expected != VERSION:
        raise Refused(f"It has jupyter-agents {VERSION}, and the kernel has {expected}.")
    worker = get_worker()
    secede()  # it only waits, so the thread's place goes to other tasks
    task, loop = worker.state.tasks[key], worker.loop.asyncio_loop  # type: ignore[attr-defined]
    asyncio.run_coroutine_threadsafe(_arrive(worker, topic, key), loop).result()
    while task.state != "cancelled" and worker.status.name not in ("closing", "closed", "failed"):
        time.sleep(POLL_SECONDS)
    asyncio.run_coroutine_threadsafe(_leave(worker, topic, key), loop).result()


async def serve(
    topic: str, key: str, ticket: int, call: tuple[str, Any] | None, dask_worker: Any
) -> Outcome | None:
    """Begin a call of a replica's method, or collect it. None means that an event will follow."""
    guest = _guests.get(_folder(dask_worker, topic))
    if not guest or key not in guest.replicas:
        return Outcome(error=WorkerLost("The worker no longer has the workspace."))
    calls = guest.calls[key]
    if call:
        method, arguments = call
        calls[ticket] = asyncio.create_task(getattr(guest.replicas[key], method)(*arguments))
    done, _ = await asyncio.wait([task := calls[ticket]], timeout=QUICK_SECONDS)
    if done:
        return outcome_of(calls.pop(ticket))
    task.add_done_callback(lambda _: dask_worker.log_event(topic, [key, ticket]))
    return None


async def forget(topic: str, dask_worker: Any) -> None:
    """Delete a project's files, once its last instance has left."""
    folder = _folder(dask_worker, topic)
    while folder in _guests and _guests[folder].calls:
        await asyncio.sleep(POLL_SECONDS)
    if folder in _guests:
        await _erase(folder)


async def _arrive(worker: Any, topic: str, key: str) -> None:
    folder = _folder(worker, topic)
    folder.mkdir(0o700, exist_ok=True)
    guest = _guests.setdefault(folder, _Guest())
    if guest.expiry:
        guest.expiry.cancel()

    def depot_for(prefix: str) -> Depot:
        if prefix not in guest.depots:
            guest.depots[prefix] = Depot(folder / str(len(guest.depots)), prefix)
        return guest.depots[prefix]

    # The folder above the worker's own also holds those of the other workers on this machine.
    guest.replicas[key] = Replica(key.rpartition("-")[2], depot_for, folder.parents[1])
    guest.calls[key] = {}
    worker.log_event(topic, [key, worker.address])


async def _leave(worker: Any, topic: str, key: str) -> None:
    folder = _folder(worker, topic)
    guest = _guests[folder]
    replica = guest.replicas.pop(key)
    try:
        await replica.stop()
        await asyncio.gather(*guest.calls[key].values(), return_exceptions=True)
        await replica.remove()
    finally:
        del guest.calls[key]
        if not guest.calls:
            guest.expiry = asyncio.get_running_loop().call_later(KEPT_SECONDS, _erase, folder)


def _erase(folder: Path) -> asyncio.Future[None]:
    if expiry := _guests.pop(folder).expiry:
        expiry.cancel()
    gone = folder.rename(f"{folder}-{time.time_ns()}")  # the project may be back meanwhile
    return asyncio.get_running_loop().run_in_executor(None, disk.erase, gone)


def _folder(worker: Any, topic: str) -> Path:
    return Path(worker.local_directory, topic).resolve()
