"""The one thread and event loop on which every agent runs."""

import asyncio
import contextvars
import os
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from ..agent.threads import settle, start_loop

T = TypeVar("T")

MAX_WORKERS = 32

_lock = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, as a fork inherits no thread
_background: set[asyncio.Task[Any]] = set()


class _DaemonPool(ThreadPoolExecutor):
    """The standard pool holds up exit and then refuses work, just when we must save instances."""

    def __init__(self) -> None:
        super().__init__()
        self._work: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._workers = 0

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._work.put((future, partial(fn, *args, **kwargs)))
        if not self._idle.acquire(blocking=False) and self._workers < MAX_WORKERS:
            self._workers += 1
            threading.Thread(target=self._serve, name="jupyter-agents-worker", daemon=True).start()
        return future

    def _serve(self) -> None:
        while True:
            settle(*self._work.get())
            self._idle.release()


def loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = start_loop("jupyter-agents")
            _loops[os.getpid()].set_default_executor(_DaemonPool())
        return _loops[os.getpid()]


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    # An empty context, so that agents hold on to no cell.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, coroutine, loop())


def call(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run on the engine's loop and wait. Interrupting the wait leaves the work going."""
    if threading.current_thread().name == "jupyter-agents":
        coroutine.close()
        raise RuntimeError("A handle cannot be used on the engine's own thread.")
    return submit(coroutine).result()


def in_background(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task that is not collected for want of a reference."""
    task = asyncio.create_task(coroutine)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task


async def uninterrupted(step: Awaitable[T]) -> T:
    """Finish a step that must not be left half done, and only then give way to a cancel."""
    task = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
