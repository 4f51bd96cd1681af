"""A lead agent that plans, delegates and merges."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from ..engine.reading import pull
from ..engine.thread import call
from .group import Group
from .handle import Single

if TYPE_CHECKING:
    import pandas as pd


class Task(Single):
    @property
    def instances(self) -> Group:
        return Group.of(self.project, self._rows)

    @property
    def _rows(self) -> Sequence[str]:
        return list(self._record.column("kind", parent=self.id))

    @property
    def plan(self) -> "pd.DataFrame":
        """Its steps, with the instances on each."""
        from . import frames

        members = self._record.select(parent=self.id)
        steps = [
            step | {"instances": [m.id for m in members if m.details.get("step_id") == step["id"]]}
            for step in self._state.details.get("plan", ())
        ]
        columns = dict.fromkeys(("id", "text", "status"), frames.TEXT) | {"instances": "object"}
        return frames.table(steps, columns)

    def pull(self, view: str = "report") -> str:
        """The lead's "report", an "outline" of its steps, or its newest "messages"."""
        return pull(self._record, self._state, view)

    def send(self, text: str, *, fresh: bool = False) -> Self:
        """Add an instruction, during its turn or after it."""
        call(self._commands.send(self.id, text, None if fresh else self.project.origin))
        return self

    def rewind(self) -> list[str]:
        """Take back the last turn's edits and merges together, and return the files."""
        return call(self._commands.rewind(self.id))
