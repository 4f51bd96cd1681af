"""An event, and an agent's state after its latest one."""

from typing import Literal

from msgspec import Struct

from .status import Status, is_busy
from .text import Json
from .work import Merged, Work

Kind = Literal["instance", "task", "run"]


class Event(Struct, frozen=True):
    seq: int
    id: str
    time: float
    kind: str
    data: Json


class State(Struct, frozen=True):
    """One row of the record's `instances` table."""

    id: str
    kind: Kind
    name: str
    title: str  # the start of the outcome
    status: Status
    batch: str  # the spawn, map, task or run whose spend limit it counts against
    created: float
    parent: str | None = None  # its task or run
    key: str | None = None  # equal for equal briefs
    owner: str | None = None  # the engine that last ran it
    model: str | None = None
    role: str | None = None
    agent: str | None = None
    team: str | None = None
    scripted: bool = False
    started: float | None = None
    ended: float | None = None
    activity: str = ""
    turns: int = 0
    cost: float | None = 0.0  # None when the model has no known price
    input_tokens: int = 0  # cache reads and writes included
    output_tokens: int = 0
    check_passed: bool | None = None
    error: str | None = None
    work: Work | None = None
    merges: tuple[Merged, ...] = ()
    details: Json = {}
    report: str | None = None
    rev: int = 0  # the `seq` of its latest event

    @property
    def busy(self) -> bool:
        return is_busy(self.kind, self.status)

    @property
    def label(self) -> str:
        return f"{self.name!r} ({self.id})"
