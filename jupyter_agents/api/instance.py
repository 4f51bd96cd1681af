"""One sub-agent with one brief."""

from pathlib import Path
from typing import Any, Self

from ..core.errors import InstanceFailed, Refused
from ..core.status import FINISHED
from ..engine.briefs import required
from ..engine.settings import positive
from ..engine.thread import call
from ..workspace.base import Completed
from .conversing import Conversing
from .merge import Mergeable


class Instance(Mergeable, Conversing):
    """One sub-agent with one brief, from `spawn` or `map`."""

    @property
    def value(self) -> Any:
        """What it returned for `returns=`, or else its report. It waits for the instance."""
        state = self.wait()._state
        if state.status not in FINISHED or state.report is None:
            raise InstanceFailed(f"{state.label} is {state.status}. {state.error or ''}".strip())
        if (returns := self._returns(self.id)) is None:
            return state.report
        return returns.load(self._record.events([self.id], kinds=["value"])[-1].data["value"])

    @property
    def path(self) -> Path | None:
        """Its workspace; None while it is queued, and once the workspace is freed."""
        work = self._state.work
        return Path(work.path) if work and work.path else None

    @property
    def artifacts(self) -> list[Path]:
        """The ignored files that it made, which a merge does not bring."""
        work = self._state.work
        return [Path(path) for path in work.artifacts] if work else []

    def fetch(self) -> list[Path]:
        """Copy its artifacts into your project, overwriting nothing."""
        return [Path(path) for path in call(self._commands.fetch(self.id))]

    def resolve(self) -> Self:
        """After a conflict: have it redo its change on your current code. Then wait and merge."""
        call(self._commands.resolve(self.id))
        return self

    def run(self, command: str, *, timeout: float = 600) -> Completed:
        """Run a command in its workspace and sandbox. What that writes is not part of its work."""
        if self._record.brief(self.id).isolation == "shared":
            raise Refused("A shared instance has no workspace of its own. Run it in your project.")
        return call(
            self._commands.run(self.id, required("command", command), positive("timeout", timeout))
        )

    def switch(self, branch: str, create: bool = False) -> Self:
        """Put its workspace on a new branch of your naming, which is never cleaned up."""
        call(self._commands.switch(branch, create, self.id))
        return self

    def to_notebook(self, path: str | Path | None = None) -> Path:
        """Its brief, code, outputs and report as a notebook."""
        from .export import to_notebook

        return to_notebook(self._engine, self.id, path)
