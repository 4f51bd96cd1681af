"""What instances, groups, tasks and runs have in common."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any, Self

from ..agent.tools.submit_result import Returns
from ..core.state import State
from ..core.status import Status
from ..engine.commands import Commands
from ..engine.engine import Engine
from ..engine.reruns.replay import Origin
from ..engine.steps import works_of
from ..engine.thread import call, submit
from ..engine.waiting import family
from ..store.record import Record
from ..views.text import describe
from ..views.timeline import Timeline
from . import kernel
from .request import Request
from .waiting import Wait

if TYPE_CHECKING:
    import pandas as pd

    from ..views.diff import Diff
    from ..views.widget import View
    from .project import Project


class Handle(ABC):
    project: "Project"

    @property
    @abstractmethod
    def ids(self) -> Sequence[str]: ...

    @property
    def _engine(self) -> Engine:
        return self.project.engine

    @property
    def _record(self) -> Record:
        return self._engine.record

    @property
    def _commands(self) -> Commands:
        return self._engine.commands

    @property
    def _origin(self) -> Origin:
        return kernel.origin(self._engine)

    def _notice_dead_kernels(self, ids: Sequence[str]) -> None:
        owners = set(self._record.busy(id=ids).values())
        if self._engine.unrecorded or not all(map(self._engine.presence.is_alive, owners)):
            call(self._engine.recover())

    def _states(self, ids: Sequence[str]) -> list[State]:
        self._notice_dead_kernels(ids)
        return self._record.states(ids)

    def _with_fresh_pulls(self, ids: Sequence[str]) -> list[State]:
        states = self._states(ids)
        if not any("pr" in state.details for state in states):
            return states
        call(self._commands.refresh_pulls(wait=2.0))
        return self._states(ids)

    @property
    def _family(self) -> list[str]:
        return family(self._record, self.ids)

    @property
    def _rows(self) -> Sequence[str]:
        """The agents that `df` has a row for."""
        return self.ids

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the work comes to rest, however it ends. Interrupting stops only the wait.

        Raises `TimeoutError`, or `NeedsYou` if it hangs on a request that nobody can answer.
        """
        wait = Wait(self, self.ids, timeout)
        while not call(wait.look()):
            wait.react()
        return self._rested()

    def __await__(self) -> Generator[Any, None, Self]:
        return self._wait_async().__await__()

    async def _wait_async(self) -> Self:
        wait = Wait(self, self.ids, None)
        while not await asyncio.wrap_future(submit(wait.look())):
            wait.react()
        return self._rested()

    def _rested(self) -> Self:
        return self

    def cancel(self) -> None:
        """Stop whatever is unfinished. `restore()` brings its work back."""
        call(self._commands.cancel(self.ids))

    def diff(self) -> "Diff":
        """The changes so far. `str()` of it is a patch that `git apply` takes."""
        from ..views.diff import Diff

        return Diff(self._engine, self.ids, call(self._commands.diff(self.ids)))

    @property
    def cost(self) -> float | None:
        """Dollars so far; None if any model's price is unknown."""
        return self._record.cost(self.ids)

    @property
    def requests(self) -> list[Request]:
        """What it waits on you for, oldest first."""
        ids = set(self._family)
        return [Request(self.project, a) for a in self._record.requests() if a.instance in ids]

    @property
    def df(self) -> "pd.DataFrame":
        """A row for each instance, with the fields that it returned."""
        return self._table(None, {})

    def _table(self, inputs: "pd.DataFrame | None", added: dict[str, Any]) -> "pd.DataFrame":
        from . import frames
        from .template import join

        ids = self._rows
        states = self._with_fresh_pulls(ids)
        stored = {e.id: e.data["value"] for e in self._record.events(ids, kinds=["value"])}
        returns = {id: self._returns(id) for id in {*stored, *ids[:1]}}
        returned = [
            kind.columns(stored[s.id])
            if s.id in stored and s.report is not None and (kind := returns[s.id])
            else None
            for s in states
        ]
        first = returns[ids[0]] if ids else None
        return join(
            inputs,
            frames.instances(states).assign(**added),
            returned,
            first.dtypes if first else None,
        )

    def _returns(self, id: str) -> Returns | None:
        if (kit := self._engine.kits.get(id)) and kit.returns:
            return kit.returns
        schema = self._record.brief(id).returns
        return None if schema is None else Returns.from_schema(schema)

    @property
    def events(self) -> "pd.DataFrame":
        """Every step and decision, in order."""
        from . import frames

        return frames.events(self._record.events(self._family))

    @property
    def files(self) -> "pd.DataFrame":
        """A row for each changed file."""
        from . import frames

        return frames.files(works_of(self._record, self.ids))

    @property
    def citations(self) -> "pd.DataFrame":
        """What the reports cite, checked against the files as each agent saw them."""
        from . import frames

        ids = self._family
        return frames.citations(ids, self._record.events(ids, kinds=["citations", "status"]))

    def timeline(self) -> Timeline:
        """Who ran, waited and spent when."""
        return Timeline(self._record, self._family)

    @property
    def widget(self) -> "View":
        """The card as a widget, to nest in ipywidgets layouts."""
        from ..views import cards

        return cards.widget(self._engine, self.ids, group=not isinstance(self, Single))

    def show(self) -> None:
        """Display the live card."""
        from ..views import cards

        cards.display(self._engine, self.ids, group=not isinstance(self, Single))

    def _ipython_display_(self) -> None:
        self.show()

    def __repr__(self) -> str:
        self._notice_dead_kernels(self.ids)
        return describe(self._record, self.ids)


class Single(Handle):
    """One instance, task or run."""

    def __init__(self, project: "Project", id: str) -> None:
        self.project, self.id = project, id

    @property
    def ids(self) -> Sequence[str]:
        return [self.id]

    @property
    def _state(self) -> State:
        return self._states([self.id])[0]

    @property
    def name(self) -> str:
        """The name that you gave it, else the start of its outcome."""
        return self._state.name

    @property
    def status(self) -> Status:
        """Such as "running", "needs_you", "done" or "failed". It equals these strings."""
        return self._state.status

    @property
    def report(self) -> str | None:
        """The whole final answer; None unless it finished."""
        return self._state.report

    @property
    def error(self) -> str | None:
        """Why it failed or is blocked."""
        return self._state.error

    def retry(self) -> Self:
        """Go on from where it failed or was stopped, with its work and context kept."""
        call(self._commands.retry(self.id))
        return self

    def delete(self) -> None:
        """Remove it and its events from the record."""
        call(self._commands.delete([self.id]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Single) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)
