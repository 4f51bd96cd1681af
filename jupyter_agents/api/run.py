"""A planner's graph of instances, with one combined diff."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from ..core.status import Status
from ..core.text import Json
from ..engine.thread import call
from ..views.rows import members_of
from .group import Group, Team
from .instance import Instance
from .merge import Mergeable

if TYPE_CHECKING:
    import pandas as pd


def as_tasks(plan: Any) -> list[Json]:
    """A table, a list of dicts, or what a planner returns."""
    if hasattr(plan, "to_dict"):
        from .plan import rows_of

        return rows_of(plan)
    tasks = plan.get("tasks") if isinstance(plan, Mapping) else plan
    if not isinstance(tasks, list | tuple) or not all(isinstance(t, Mapping) for t in tasks):
        raise TypeError("A plan is a DataFrame or a list of dicts, with id, role and outcome.")
    return [dict(task) for task in tasks]


class Run(Mergeable):
    """A planner's graph of instances, whose work comes back as one diff."""

    _draft: "pd.DataFrame | None" = None

    @property
    def instances(self) -> Group:
        """One for each task of the plan, named by the task's id."""
        plan = self._state.details.get("plan", ())
        return Group.of(self.project, [task["instance"] for task in plan if task.get("instance")])

    @property
    def _rows(self) -> Sequence[str]:
        return [member.id for member in members_of(self._record, self._state)]

    @property
    def plan(self) -> "pd.DataFrame":
        """A row for each task. While the run is `planned`, `start()` takes your edits to it."""
        from .plan import table

        state = self._state
        if state.status == Status.PLANNED and self._draft is not None:
            return self._draft
        plan = table(state.details.get("plan", ()), self._record.column("status", parent=self.id))
        if state.status == Status.PLANNED:
            self._draft = plan
        return plan

    @plan.setter
    def plan(self, plan: Any) -> None:
        call(self._commands.set_plan(self.id, as_tasks(plan)))
        self._draft = None

    def start(self) -> Self:
        """Start a run that was made with `start=False`, once it has its plan."""
        if self.status in (Status.QUEUED, Status.PLANNING):
            self.wait()
        if self._draft is not None and self.status == Status.PLANNED:
            self.plan = self._draft
        call(self._commands.start(self.id))
        return self

    def resolve(self) -> Instance:
        """After a conflict: start an instance that redoes the run's work on your current code.

        Wait for it, and merge it in place of the run.
        """
        return Instance(self.project, call(self._commands.resolve_run(self.id)))

    @property
    def messages(self) -> "pd.DataFrame":
        """All that its instances wrote to each other, with what was refused."""
        return Team(self.project, self.id).messages
