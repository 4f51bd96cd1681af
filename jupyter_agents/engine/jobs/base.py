"""One stretch of work on an instance, task or run: from being queued to its next resting status."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...agent.inbox import Inbox
from ...agent.model import ModelError
from ...core.brief import Brief
from ...core.errors import Error, RecordError
from ...core.state import State
from ...core.status import FINISHED, Status
from ...core.text import Json, encodable
from ...workspace.base import Completed, Workspace

if TYPE_CHECKING:
    from ..engine import Engine

CHECK_SECONDS = 1800

log = logging.getLogger("jupyter_agents")


class Blocked(Error):
    """A dependency did not finish."""


class Job(ABC):
    def __init__(self, engine: "Engine", state: State) -> None:
        self.engine, self.record = engine, engine.record
        self.id, self.batch, self.parent = state.id, state.batch, state.parent
        self.made = time.time()
        self.begun = False
        self.idle_seconds = 0.0  # spent waiting on people or other agents
        self.results: Json = {}  # what its last event will change in the state
        self._stop: tuple[Status, str | None] | None = None
        self._cancellable = False
        self.task = asyncio.create_task(self._live())

    @cached_property
    def brief(self) -> Brief:
        return self.record.brief(self.id)

    @property
    def state(self) -> State:
        return self.record.state(self.id)

    def stop(self, status: Status, error: str | None = None) -> None:
        if self._stop is None:
            self._stop = (status, error)
            if self._cancellable:
                self.task.cancel()

    def set_status(self, status: Status, **changes: Any) -> None:
        said = {"status": status} | ({"error": changes["error"]} if changes.get("error") else {})
        self.record.append(self.id, "status", said, status=status, **changes)

    def begin(self, status: Status = Status.RUNNING) -> None:
        self.begun = True
        self.set_status(status, started=self.state.started or time.time(), activity="Starting")

    async def run_check(self, workspace: Workspace, command: str) -> Completed:
        reason = f"Running the check: {command}"
        self.record.append(self.id, "waiting", {"reason": reason}, activity=reason)
        done = await workspace.check(command, timeout=CHECK_SECONDS)
        said = {"command": command, "exit_code": done.exit_code, "output": done.output}
        self.record.append(self.id, "check", said, check_passed=done.exit_code == 0)
        return done

    async def stop_members(self, status: Status) -> None:
        """Nothing goes on spending for a task or a run that has stopped."""
        members = self.record.ids(parent=self.id)
        if status == Status.CANCELLED:
            await self.engine.commands.cancel(members)
        elif status not in FINISHED:
            await self.engine.stop(members, Status.INTERRUPTED)

    @abstractmethod
    async def work(self) -> Status:
        """Do the job, and return the status that it comes to."""

    @abstractmethod
    async def wind_up(self, status: Status) -> None:
        """End processes and save the work. It runs however the job ends, and is never cancelled."""

    async def _live(self) -> None:
        status, error = self._stop or await self._attempt()
        try:
            await self.wind_up(status)
        except Exception as failure:
            if status in FINISHED:
                status, error = Status.FAILED, f"Could not save the work: {_explain(failure)}"
        del self.engine.jobs[self.id]
        try:
            self._rest(status, error)
        except RecordError:
            self.engine.unrecorded.add(self.id)
        self.engine.note_ending()

    async def _attempt(self) -> tuple[Status, str | None]:
        self._cancellable = True
        try:
            return await self.work(), None
        except asyncio.CancelledError:
            return self._stop or (Status.INTERRUPTED, None)
        except Blocked as reason:
            return Status.BLOCKED, str(reason)
        except Exception as error:
            if isinstance(error, ModelError) and error.fatal:
                self._stop_siblings(f"Not started, because a sibling failed: {error}")
            return Status.FAILED, _explain(error)
        finally:
            self._cancellable = False

    def _stop_siblings(self, error: str) -> None:
        """Those that have not begun, and would fail in the same way."""
        for id in self.record.ids(batch=self.batch, model=self.state.model):
            if (job := self.engine.jobs.get(id)) and not job.begun:
                job.stop(Status.FAILED, error)

    def _rest(self, status: Status, error: str | None) -> None:
        if status not in FINISHED:
            self.results.pop("report", None)
        ending = {"error": error, "ended": time.time(), "activity": ""}
        with self.record.transaction():
            self.record.withdraw_requests(self.id)
            self.set_status(status, **ending, **self.results, details={"awaiting": None})
            # A message may have come after the agent's last look, from any process.
            if status == Status.DONE and Inbox(self.record, self.id).unread():
                if self._stop:
                    self.set_status(self._stop[0], report=None)
                else:
                    self.engine.launch(self.state)
        self.engine.desk.reflect(self.parent)


def _explain(error: BaseException) -> str:
    if isinstance(error, ExceptionGroup):
        return _explain(error.exceptions[0])
    if isinstance(error, Error):
        return encodable(str(error))
    log.debug("A job failed unexpectedly", exc_info=error)
    return encodable(f"{type(error).__name__}: {error}")
