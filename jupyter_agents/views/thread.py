"""The event loop that keeps a kernel's views fresh, also while a cell runs.

It is not the engine's loop: users' trait observers run here, and may call blocking methods.
"""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any

# Jupyter Server drops messages past 1,000 a second. All of our views together stay far below.
MESSAGES_PER_SECOND = 40

_turn = asyncio.Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="jupyter-agents-views", daemon=True).start()
    return loop


def start(work: Coroutine[Any, Any, None]) -> Future[None]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


async def turn_to_send() -> None:
    async with _turn:
        await asyncio.sleep(1 / MESSAGES_PER_SECOND)
