"""The dashboard, in a cell."""

from typing import TYPE_CHECKING

from ..engine.engine import Engine
from . import static
from .output import Output
from .sections import Board
from .text import describe

if TYPE_CHECKING:
    from .widget import View


def text(engine: Engine) -> str:
    return describe(engine.record, engine.record.ids(parent=None)[::-1])


def display(engine: Engine) -> None:
    Output(engine, Board(), static.board, lambda: text(engine)).show()


def widget(engine: Engine) -> "View":
    from .widget import View

    return View(engine, Board())
