"""Commands for pull requests."""

import asyncio
import math
import time
from contextlib import suppress

import msgspec

from ...core.errors import Error, Refused
from ...core.state import State
from ...core.status import Status
from ...core.text import Json
from ...workspace.publishing import pulls
from ..thread import in_background
from .base import READY
from .reviewing import Reviewing

REFRESH_SECONDS = 30.0


class Publishing(Reviewing):
    _refreshed = -math.inf
    _refreshing: "asyncio.Task[None] | None" = None

    async def pull_request(self, id: str, title: str | None = None, body: str | None = None) -> str:
        async with self._exclusive:
            await self._take_hand_edits([id])
            if (state := self._publishable(id)).status == Status.NEEDS_REVIEW:
                await self._gather_hand_edits(state)
                state = self._record.state(id)
        if not state.work or not state.work.files:
            raise Refused(f"{state.label} changed no files, so there is nothing to propose.")
        title = state.title if title is None else title
        if body is None:  # not its report, which may quote what the user has not committed
            body = f"{self._record.brief(id).outcome}\n\nBy jupyter-agents {state.kind} {id}."
        pull = await pulls.open_pull_request(self._engine.root, state.work, title, body)
        self._note(id, pull)
        return str(pull["url"])

    async def refresh_pulls(self, wait: float = 0.0) -> None:
        """Ask the host for their states, unless that was just done. It goes on after `wait`."""
        idle = not self._refreshing or self._refreshing.done()
        if idle and time.monotonic() - self._refreshed >= REFRESH_SECONDS:
            self._refreshed = time.monotonic()
            self._refreshing = in_background(self._refresh())
            await asyncio.wait([self._refreshing], timeout=wait)

    def _publishable(self, id: str) -> State:
        state = self._at_rest(id, "open a pull request for")
        if state.kind == "task":
            raise Refused("A task has no changes of its own. Use one of task.instances.")
        if self._in_run(state):
            raise Refused(f"{state.label} is part of a run. Use run.pull_request().")
        if state.status not in (*READY, Status.MERGED):
            raise Refused(
                f"Only finished work can be proposed, and {state.label} is {state.status}."
            )
        return state

    async def _refresh(self) -> None:
        with suppress(Error):  # a record that was closed or is full: the states stay as they were
            known = self._pulls()
            fresh = await pulls.refresh(self._engine.root, known)
            for id, pull in self._pulls().items():
                if pull == known.get(id) != fresh.get(id):
                    self._note(id, fresh[id])

    def _pulls(self) -> dict[str, Json]:
        found = self._record.query(
            "SELECT id, json_extract(details, '$.pr') AS pull FROM instances WHERE pull IS NOT NULL"
        )
        return {id: msgspec.json.decode(pull) for id, pull in found}

    def _note(self, id: str, pull: Json) -> None:
        text = f"Pull request {pull['url']} is {pull['state']}."
        self._record.append(id, "note", {"text": text}, details={"pr": pull})
