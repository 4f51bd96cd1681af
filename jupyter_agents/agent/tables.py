"""A DataFrame as an instance's result: rows in JSON, or a Parquet file. Never a pickle."""

import base64
import io
from typing import TYPE_CHECKING, Any

from ..core.requests import Action
from ..core.text import Json
from .tool import Call

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 20_000_000
MAX_CELLS = 5_000_000
SCHEMA: Json = {
    "description": "A table: one object per row, or the path of a .parquet file that you wrote "
    "(in the temporary folder, if it is no part of your work).",
    "anyOf": [{"type": "array", "items": {"type": "object"}}, {"type": "string"}],
}


def from_rows(given: Any) -> list[Json]:
    """Rows, also from the other layouts in which pandas writes JSON."""
    if isinstance(given, dict) and all(isinstance(part, list) for part in given.values()):
        split = given.keys() - {"index"} == {"columns", "data"}
        names = given["columns"] if split else list(given)
        rows = given["data"] if split else zip(*given.values(), strict=True)
        given = [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if not isinstance(given, list) or not all(isinstance(row, dict) for row in given):
        raise ValueError("give a list with one object per row, or the path of a .parquet file")
    return given


async def read_file(path: str, call: Call) -> bytes:
    location = await call.workspace.locate(path)
    if location.outside or location.secret:
        raise ValueError(f"{path} is not in your workspace or its temporary folder")
    await call.permit(Action("read_file", "read", location.path))
    if (content := await call.workspace.read(location)) is None:
        raise ValueError(f"there is no file {path}")
    return content


def from_parquet(content: bytes) -> Json:
    import pyarrow.parquet

    shape = pyarrow.parquet.read_metadata(io.BytesIO(content))
    if len(content) > MAX_BYTES or shape.num_rows * shape.num_columns > MAX_CELLS:
        raise ValueError(f"the limit is {MAX_CELLS:,} cells and {MAX_BYTES // 10**6} MB")
    stored = {"parquet": base64.b64encode(content).decode()}
    load(stored)
    return stored


def load(stored: list[Json] | Json) -> "pd.DataFrame":
    import pandas as pd

    if isinstance(stored, list):
        return pd.DataFrame(stored)
    return pd.read_parquet(io.BytesIO(base64.b64decode(stored["parquet"])))
