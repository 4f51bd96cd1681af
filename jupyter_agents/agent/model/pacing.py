"""When a request may start: after a fault, under a rate limit, and behind a cache write."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import suppress

from .conversation import Conversation

ATTEMPTS = 8
FIRST_WAIT = 0.5  # seconds; each wait is twice the one before
LONGEST_WAIT = 30.0
LONGEST_RETRY_AFTER = 600.0
STALL_SECONDS = 90.0

CACHE_SECONDS = 290.0
LEAST_CACHED_TOKENS = 512
LONGEST_HOLD_BACK = 3.0


def backoff(failures: int) -> float:
    return min(FIRST_WAIT * 2.0 ** (failures - 1), LONGEST_WAIT) * random.uniform(0.6, 1)


class Pace:
    """The gap between the starts of requests to one model: wide after a 429, then narrowing."""

    def __init__(self) -> None:
        self.successes = 0
        self._gap = 0.0
        self._widened = self._started = self._resume = 0.0
        self._line = asyncio.Lock()

    async def turn(self, waiting: Callable[[str], None]) -> float:
        """Wait until a request may start, and return that time."""
        if self._line.locked() or self._delay() > 0:
            waiting("Rate limited: taking turns with the other instances")
            async with self._line:
                while (delay := self._delay()) > 0:
                    await asyncio.sleep(min(delay, 0.25))  # the gap may narrow meanwhile
        self._started = time.monotonic()
        return self._started

    def slow_down(self, started: float, pause: float) -> None:
        now = time.monotonic()
        self._resume = max(self._resume, now + pause)
        if started > self._widened:  # requests that were already out say nothing new
            self._gap = min(max(2 * self._gap, FIRST_WAIT / 20), FIRST_WAIT * 4)
            self._widened = now

    def speed_up(self) -> None:
        self.successes += 1
        self._gap = self._gap * 0.9 if self._gap > FIRST_WAIT / 50 else 0.0

    def _delay(self) -> float:
        return max(self._resume, self._started + self._gap) - time.monotonic()


class Prefixes:
    """Lets one sibling write the shared prefix to the cache, so that the others can read it.

    An entry is readable once the response that writes it begins, so that is all they wait for.
    """

    def __init__(self) -> None:
        self._ready_until: dict[bytes, float] = {}
        self._writers: dict[bytes, tuple[Conversation, asyncio.Event]] = {}

    async def turn(self, conversation: Conversation) -> None:
        prefix = conversation.prefix
        if conversation.prefix_tokens < LEAST_CACHED_TOKENS or self._is_ready(prefix):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_HOLD_BACK):
                while prefix in self._writers:
                    await self._writers[prefix][1].wait()
                if not self._is_ready(prefix):
                    self._writers[prefix] = (conversation, asyncio.Event())

    def begun(self, conversation: Conversation, cached: bool) -> None:
        # Where nothing gets cached, waiting never pays.
        life = CACHE_SECONDS if cached else float("inf")
        self._ready_until[conversation.prefix] = time.monotonic() + life
        if writer := self._writers.pop(conversation.prefix, None):
            writer[1].set()

    def ended(self, conversation: Conversation) -> None:
        """If it was to write the prefix and did not, another takes over."""
        if (writer := self._writers.get(conversation.prefix)) and writer[0] is conversation:
            del self._writers[conversation.prefix]
            writer[1].set()

    def _is_ready(self, prefix: bytes) -> bool:
        return self._ready_until.get(prefix, 0) > time.monotonic()
