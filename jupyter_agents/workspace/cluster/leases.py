"""In the kernel: places on workers, which Dask hands out, and calls to them through the Client."""

import asyncio
import itertools
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from ...core.errors import Refused
from ...core.text import Json, headline
from ..versions.stores import Stores
from . import worker
from .messages import WorkerLost
from .options import Resources, shortage

T = TypeVar("T")

WATCH_SECONDS = 1.0
PATIENCE_SECONDS = 600  # for a worker that fits to join the cluster
CLOSE_SECONDS = 2.0
CLOSED = "The Dask client has closed. Set p.cluster to a running one or to None, and retry()."


class Cluster:
    """One project's use of one Client."""

    def __init__(self, client: Any, stores: Stores) -> None:
        self.client, self.stores = client, stores
        self.topic = f"jupyter-agents-{secrets.token_hex(6)}"
        self.leases: dict[str, Lease] = {}
        # One at a time stocks a worker, so that the others find there what it brought.
        self.stocking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.versions: dict[str, str] = {}  # one of ours for each tree that was sent
        self._loop = asyncio.get_running_loop()
        self._watch: asyncio.Task[None] | None = None
        self._listening = False

    async def lease(self, resources: Resources) -> "Lease":
        """Wait until Dask has a worker with the resources free."""
        lease = Lease(self, resources)
        self.leases[lease.key] = lease
        if not self._watch or self._watch.done():
            self._watch = asyncio.create_task(self._keep_watch())
        try:
            await lease.unless_lost(lease.placed.wait())
        except BaseException:
            lease.release()
            raise
        return lease

    async def ask(self, request: Callable[[], Awaitable[T]]) -> T:
        """Use the Client on its own loop, where its methods do not block."""

        async def asking() -> T:
            if not self._listening:
                self.client.subscribe_topic(self.topic, self._hear)
                self._listening = True
            return await request()

        if self.client.status != "running":
            raise Refused(CLOSED)
        loop = self.client.loop.asyncio_loop
        answer = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asking(), loop))
        try:
            while not (await asyncio.wait([answer], timeout=WATCH_SECONDS))[0]:
                if self.client.status != "running":  # its loop may have stopped too
                    raise Refused(CLOSED)
            if answer.cancelled():
                raise WorkerLost("Dask cancelled the request.")
            return answer.result()
        finally:
            if not loop.is_closed():
                answer.cancel()

    async def close(self) -> None:
        """Have the workers delete the project. They go on with it if we stop waiting."""
        for lease in list(self.leases.values()):
            lease.release()
        if self._watch:
            self._watch.cancel()

        async def leave() -> None:
            self.client.unsubscribe_topic(self.topic)
            await self.client.run(worker.forget, self.topic, on_error="ignore")

        with suppress(Refused, OSError, WorkerLost):
            await asyncio.wait_for(self.ask(leave), CLOSE_SECONDS)

    def _hear(self, event: tuple[float, Any]) -> None:
        key, news = event[1]
        if lease := self.leases.get(key):
            self._loop.call_soon_threadsafe(lease.hear, news)

    async def _keep_watch(self) -> None:
        """A call to a dead worker takes long to fail, and one that is under way never does."""
        while self.leases:
            await asyncio.sleep(WATCH_SECONDS)
            leases = [(lease, lease.address) for lease in self.leases.values()]
            with suppress(Refused, OSError, WorkerLost):  # each lease's own task hears of these
                found: Json = await self.ask(lambda: self.client.scheduler.identity(n_workers=-1))
                for lease, address in leases:
                    if not address:
                        lease.note_shortage(shortage(found["workers"], lease.resources))
                    elif address not in found["workers"]:
                        lease.lose(WorkerLost(f"The worker {address} has gone."))


class Lease:
    """A task that runs on a worker for as long as an instance is there."""

    def __init__(self, cluster: Cluster, resources: Resources) -> None:
        self.key = f"jupyter-agents-{secrets.token_hex(8)}"
        self.resources = resources
        self.address = ""
        self.placed = asyncio.Event()
        self._cluster, self._client = cluster, cluster.client
        self._lost: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._tickets = itertools.count()
        self._finished: dict[int, asyncio.Event] = {}
        self._could_fit = time.monotonic()
        self._holding = asyncio.create_task(self._hold())

    async def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the instance's `Replica`."""
        ticket = next(self._tickets)
        finished = self._finished[ticket] = asyncio.Event()
        try:
            if not (outcome := await self._send(ticket, (method, arguments))):
                await self.unless_lost(finished.wait())
                outcome = await self._send(ticket, None)
            return outcome.unwrap()
        finally:
            del self._finished[ticket]

    async def is_held(self) -> bool:
        with suppress(WorkerLost, Refused, OSError):
            known = self._cluster.ask(lambda: self._client.nthreads(workers=[self.address]))
            return bool(await self.unless_lost(known))
        return False

    async def unless_lost(self, step: Awaitable[T]) -> T:
        task = asyncio.ensure_future(step)
        try:
            either: list[asyncio.Future[Any]] = [task, self._lost]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            raise self._lost.result()
        finally:
            task.cancel()

    def hear(self, news: int | str) -> None:
        """A ticket whose call has ended, or the address at which the task has begun."""
        if isinstance(news, int):
            self._finished.get(news, asyncio.Event()).set()
        elif self.address:  # Dask runs a task again when its worker dies
            self.lose(WorkerLost(f"The worker {self.address} has gone."))
        else:
            self.address = news
            self.placed.set()

    def note_shortage(self, problem: str | None) -> None:
        if not problem:
            self._could_fit = time.monotonic()
        elif time.monotonic() - self._could_fit > PATIENCE_SECONDS:
            self.lose(Refused(f"{problem} Then retry()."))

    def lose(self, cause: Exception) -> None:
        if not self._lost.done():
            self._lost.set_result(cause)
        self._cluster.leases.pop(self.key, None)
        self._holding.cancel()

    def release(self) -> None:
        """The worker then ends the instance's processes and deletes its files."""
        self.lose(WorkerLost("The workspace has left its worker."))

    async def _send(self, ticket: int, call: tuple[str, Any] | None) -> Any:
        arguments = (worker.serve, self._cluster.topic, self.key, ticket, call)
        asked = self._cluster.ask(lambda: self._client.run(*arguments, workers=[self.address]))
        try:
            return (await self.unless_lost(asked))[self.address]
        except (OSError, Refused) as error:
            self.lose(WorkerLost(f"The worker {self.address} cannot be reached: {error}"))
            raise self._lost.result() from None

    async def _hold(self) -> None:
        # Sent by value, so that a worker without this package fails the task and can say so.
        def hold(*arguments: str) -> None:
            from jupyter_agents.workspace.cluster.worker import hold

            hold(*arguments)

        async def holding() -> None:
            arguments = (self._cluster.topic, self.key, worker.VERSION)
            resources = dict(self.resources) or None
            future = self._client.submit(hold, *arguments, key=self.key, resources=resources)
            try:
                await future
            finally:
                future.release()

        try:
            await self._cluster.ask(holding)
        except Exception as error:
            if not self.address:
                self.lose(_refusal(error))
        self.lose(WorkerLost(f"The worker {self.address} has gone."))


def _refusal(error: Exception) -> Refused:
    if str(error) == CLOSED:
        return Refused(CLOSED)
    return Refused(
        f"A worker could not take the instance: {headline(str(error), 300).rstrip('.')}. Every "
        "worker needs the same Python and jupyter-agents as this kernel."
    )
