"""Everything that an agent is told and allowed, fixed at its start."""

from typing import Literal

from msgspec import Struct

from .role import Role
from .text import Json


class Datum(Struct, frozen=True):
    """A kernel object sent with `data=`."""

    name: str
    file: str  # its stored copy, named by content
    description: str


class Brief(Struct, frozen=True, omit_defaults=True):
    outcome: str
    goal: str | None = None
    sub_tasks: tuple[str, ...] = ()
    done_when: str | None = None
    path_scope: tuple[str, ...] = ()  # relative to the project; empty means all of it
    isolation: Literal["worktree", "copy", "shared"] | None = None
    read_only: bool = False
    step_id: str | None = None
    name: str | None = None
    role: Role | None = None
    model: str | None = None
    check: str | None = None
    by_model: bool = False  # a model wrote this brief, so its check is not the user's command
    after: tuple[str, ...] = ()  # ids
    link: tuple[str, ...] = ()
    data: tuple[Datum, ...] = ()
    returns: Json | None = None  # the JSON schema of the value
    functions: tuple[Json, ...] = ()  # the definitions of the user's own tools
    agent: tuple[str, ...] | None = None  # an installed agent's name, or its command
    team: str | None = None
    resources: dict[str, float] | None = None
    context: tuple[str, ...] = ()  # further paragraphs for the first message
    options: Json = {}  # of a task or a run
