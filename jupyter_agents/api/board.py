"""What `p.dashboard()` returns."""

from typing import TYPE_CHECKING

from ..engine.engine import Engine
from ..views import board

if TYPE_CHECKING:
    from ..views.widget import View


class Board:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def widget(self) -> "View":
        return board.widget(self._engine)

    def _ipython_display_(self) -> None:
        board.display(self._engine)

    def __repr__(self) -> str:
        return board.text(self._engine)
