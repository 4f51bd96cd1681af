"""What `diff()` returns."""

from collections.abc import Sequence

from ..core.work import FileChange, Patch
from ..engine.engine import Engine
from . import queries, static
from .text import readable_patch


class Diff:
    """Changes, shown with highlighting in a notebook. `str()` gives a patch for `git apply`."""

    def __init__(self, engine: Engine, ids: Sequence[str], patch: Patch) -> None:
        self._engine, self._ids, self._patch = engine, ids, patch

    @property
    def files(self) -> tuple[FileChange, ...]:
        return self._patch.files

    def __bool__(self) -> bool:
        return bool(self.files)

    def __contains__(self, text: str) -> bool:
        return text in self._patch.text

    def __str__(self) -> str:
        return self._patch.text

    def __repr__(self) -> str:
        return readable_patch(self._patch.text) or "No changes"

    def _repr_html_(self) -> str:
        return static.diff(self._patch)

    def _ipython_display_(self) -> None:
        from .output import Output

        query = queries.Diff(queries.Diff.key_for(self._engine.record, self._ids))
        Output(self._engine, query, lambda _: self._repr_html_(), self.__repr__).show(changes=False)
