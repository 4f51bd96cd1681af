"""The queue: first come, first served, under a limit that can change while it runs."""

import asyncio
from collections import deque
from collections.abc import Callable


class Slots:
    def __init__(self, limit: Callable[[], int | None]) -> None:
        self._limit = limit
        self._taken = 0
        self._queue: deque[asyncio.Future[None]] = deque()

    async def take(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._queue.append(turn)
        self.admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back()
            raise

    def give_back(self) -> None:
        self._taken -= 1
        self.admit()

    def admit(self) -> None:
        limit = self._limit()
        while self._queue and (limit is None or self._taken < limit):
            turn = self._queue.popleft()
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)
