"""A lead agent that plans, delegates and merges."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..engine.thread import call
from .conversing import Conversing
from .group import Group

if TYPE_CHECKING:
    import pandas as pd


class Task(Conversing):
    """A lead agent that plans, does small things itself and delegates the rest."""

    @property
    def instances(self) -> Group:
        """Those that the lead has started."""
        return Group.of(self.project, self._rows)

    @property
    def _rows(self) -> Sequence[str]:
        return self._record.ids(parent=self.id)

    @property
    def plan(self) -> "pd.DataFrame":
        """Its steps, with the instances on each."""
        from . import frames

        members = self._record.select(parent=self.id)
        steps = [
            step | {"instances": [m.id for m in members if m.details.get("step_id") == step["id"]]}
            for step in self._state.details.get("plan", ())
        ]
        return frames.table(steps, frames.STEPS)

    def rewind(self) -> list[str]:
        """Take back the last turn's edits and merges together, and return the files."""
        return call(self._commands.rewind(self.id))
