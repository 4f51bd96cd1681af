"""The dashboard, in a cell."""

from typing import TYPE_CHECKING

from ..engine.engine import Engine
from . import static
from .output import Output
from .rows import oldest_requests
from .sections import Board
from .text import describe

if TYPE_CHECKING:
    from .widget import View


def display(engine: Engine) -> None:
    def text() -> str:
        record = engine.record
        return describe(record.select(parent=None)[::-1], oldest_requests(record, None)[0])

    Output(engine, Board(), static.board, text).show()


def widget(engine: Engine) -> "View":
    from .widget import View

    return View(engine, Board())
