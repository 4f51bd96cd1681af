"""The card of an instance, a task or a run, and the block of a group."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..engine.engine import Engine
from . import reach, static
from .output import Output
from .queries import Agent, Group, Query
from .text import describe

if TYPE_CHECKING:
    from .widget import View


def display(engine: Engine, ids: Sequence[str], *, group: bool) -> None:
    text = partial(describe, engine.record, ids)
    Output(engine, _query(engine, ids, group), static.group if group else static.agent, text).show()
    reach.note_shown(engine, ids, live=reach.has_live_front_end())


def widget(engine: Engine, ids: Sequence[str], *, group: bool) -> "View":
    from .widget import View

    return View(engine, _query(engine, ids, group))


def _query(engine: Engine, ids: Sequence[str], group: bool) -> Query:
    return Group(Group.key_for(engine.record, ids)) if group else Agent(ids[0])
