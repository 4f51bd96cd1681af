"""The event loop that keeps a kernel's views fresh, also while a cell runs.

It is not the engine's loop: users' trait observers run here, and may call blocking methods.
"""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any

from ..agent.threads import start_loop

# Jupyter Server drops messages past 1,000 a second. All of our views together stay far below.
MESSAGES_PER_SECOND = 40

_turn = asyncio.Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    return start_loop("jupyter-agents-views")


def start(work: Coroutine[Any, Any, None]) -> Future[None]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


async def turn_to_send() -> None:
    async with _turn:
        await asyncio.sleep(1 / MESSAGES_PER_SECOND)
