"""What the engine needs of an agent, and what an agent needs of the engine."""

from collections.abc import Callable, Sequence
from typing import Protocol

from ..core.brief import Brief
from ..core.requests import Action
from ..store.record import Record
from ..workspace.base import Workspace

KEPT = "Its work is kept, and retry() goes on from here."


class Host(Protocol):
    """The engine's side of one agent."""

    id: str
    record: Record
    eager: bool  # others wait on it, so time counts for more than sharing the prompt cache

    @property
    def brief(self) -> Brief: ...

    @property
    def workspace(self) -> Workspace: ...

    async def permit(self, call: str, action: Action) -> None:
        """Return once the action may go ahead; else raise `ToolError`."""

    @property
    def may_read(self) -> Callable[[str], bool]: ...

    async def ask(self, question: str, choices: Sequence[str] = ()) -> str: ...

    def begin_turn(self) -> None:
        """Raise if the agent has run past its turn or time limit."""

    def text(self, piece: str) -> None:
        """Show streamed text. It is not stored."""

    def end_text(self) -> None:
        """The streamed text is now in the record, or void."""

    def waiting(self, reason: str) -> None: ...


class Agent(Protocol):
    """Start it with `run`, send with an `inbox` event, cancel its task; it logs its own events."""

    async def run(self) -> str:
        """Go on from the last recorded step until all messages are answered; return the answer."""

    async def close(self) -> None: ...
