"""What reports cite, as a DataFrame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.status import Status
from ..core.text import Json

if TYPE_CHECKING:
    import pandas as pd

    from ..engine.engine import Engine

_COLUMNS = {
    "id": "string",
    "path": "string",
    "line": "int64",
    "end_line": "int64",
    "valid": "bool",
    "text": "string",
}


def citations(engine: "Engine", ids: Sequence[str]) -> "pd.DataFrame":
    """A row for each citation in the latest report of each instance."""
    import pandas as pd

    latest: dict[str, list[Json]] = {id: [] for id in ids}
    for event in engine.record.events(ids, kinds=["citations", "status"]):
        if event.kind == "citations":
            latest[event.id] = event.data["rows"]
        elif event.data["status"] == Status.QUEUED:  # a new report is on its way
            latest[event.id] = []
    rows = [{"id": id, **row} for id, cited in latest.items() for row in cited]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
