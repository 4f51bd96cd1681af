"""Reading and writing to an agent: what instances and tasks share."""

from typing import Self

from ..engine.briefs import flag
from ..engine.reading import pull
from ..engine.thread import call
from .handle import Single


class Conversing(Single):
    def pull(self, view: str = "report") -> str:
        """Its "report", an "outline" of its steps, or its newest "messages"."""
        return pull(self._record, self._state, view)

    def send(self, text: str, *, fresh: bool = False) -> Self:
        """Give it more to do, now or after it has finished. It keeps its context."""
        call(self._commands.send(self.id, text, None if flag("fresh", fresh) else self._origin))
        return self
