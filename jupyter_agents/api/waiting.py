"""Waiting on a handle, without ever hanging where nobody can see why."""

import math
import time
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

from ..core.errors import NeedsYou
from ..core.requests import Ask
from ..core.text import counted, headline
from ..engine.waiting import Watch, holdups
from ..views import reach
from . import kernel
from .request import Request, prompt

if TYPE_CHECKING:
    from .handle import Handle

_SLICE_SECONDS = 0.2


class Wait:
    """Run `look` on the engine's loop and `react` in the caller's thread, in turn."""

    def __init__(self, handle: "Handle", ids: Sequence[str], timeout: float | None) -> None:
        if not isinstance(timeout, Real | None):
            raise TypeError(f"timeout takes a number of seconds, or None; not {timeout!r}.")
        self._handle, self._project = handle, handle.project
        self._engine, self._ids = handle.project.engine, ids
        self._timeout = timeout
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._watch: Watch | None = None
        self._asks: list[Ask] = []
        self._stuck_at: int | None = None
        self._stuck = False
        self.settled: list[str] = []

    async def look(self, *, until_first: bool = False) -> bool:
        """Wait a little. True once all have come to rest."""
        watch = self._watch = self._watch or Watch(self._engine, self._ids)
        if not (until_first and len(watch.settled) > len(self.settled)):
            seconds = min(_SLICE_SECONDS, self._deadline - time.monotonic())
            await watch.pause(seconds, until_first=until_first)
        self.settled += watch.settled[len(self.settled) :]
        self._asks, stuck = holdups(self._engine, watch.busy) if watch.busy else ([], False)
        # Only if it lasts: between two steps it can look stuck for an instant.
        rev = self._engine.record.latest(ask.instance for ask in self._asks) if stuck else None
        self._stuck, self._stuck_at = stuck and rev == self._stuck_at, rev
        return not watch.busy

    def react(self) -> None:
        if self._asks:
            self._attend()
        if time.monotonic() >= self._deadline:
            left = counted(len(self._ids) - len(self.settled), "agent")
            raise TimeoutError(f"{left} still at work after {self._timeout:g} s. The work goes on.")

    def _attend(self) -> None:
        if reach.has_live_front_end():
            if not reach.is_shown(self._engine, self._ids):
                self._handle.show()
            if reach.clicks_arrive(self._engine) or not kernel.can_prompt():
                return
        if self._engine.desk.deciding:
            return
        if kernel.can_prompt():
            prompt(Request(self._project, self._asks[0], by="input"))
        elif self._stuck:
            listed = "".join(f"\n- {headline(ask.summary, 200)}" for ask in self._asks[:10])
            first = self._asks[0]
            for note in self._engine.record.events([first.instance], kinds=["note"]):
                if note.data.get("request") == first.id:  # on_request failed on it
                    listed += f"\n{note.data['text']}"
            raise NeedsYou(
                f"Nothing can go on until {counted(len(self._asks), 'request')} "
                f"{'is' if len(self._asks) == 1 else 'are'} answered:{listed}\n"
                "Answer this error's .requests and wait again, or set allow= or on_request=.",
                [Request(self._project, ask) for ask in self._asks],
            )
