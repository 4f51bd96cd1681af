"""Threads that never hold up a shutdown."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def settle(future: Future[T], function: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)


async def on_own_thread(function: Callable[[], T]) -> T:
    """A daemon thread for each call: one that hangs holds up no other, and no shutdown."""
    future: Future[T] = Future()
    threading.Thread(target=settle, args=[future, function], daemon=True).start()
    return await asyncio.wrap_future(future)


def start_loop(name: str) -> asyncio.AbstractEventLoop:
    """A new event loop, running on a thread of its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop
