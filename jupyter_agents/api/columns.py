"""Python values as a typed column that can be written to Parquet."""

import io
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import pandas as pd

_NULLABLE = {"boolean": "boolean", "integer": "Int64"}


def typed(values: Sequence[Any], if_empty: str = "object") -> "pd.Series[Any]":
    """The narrowest dtype that loses nothing: a gap does not turn integers into floats."""
    series = pd.Series(values, dtype=object)
    present = series.dropna()
    if present.empty:
        return pd.Series([None] * len(values), dtype=if_empty)
    kind = pd.api.types.infer_dtype(present)
    with suppress(OverflowError, TypeError, ValueError):
        if kind in _NULLABLE and len(present) < len(series):
            return series.astype(_NULLABLE[kind])  # type: ignore[call-overload, no-any-return]
        if kind in ("date", "datetime"):
            zoned = any(isinstance(value, datetime) and value.tzinfo for value in present)
            return pd.to_datetime(series, utc=zoned)
        if kind in ("floating", "mixed-integer-float"):
            return series.astype("float64")
    return series.infer_objects()


def storable(values: Sequence[Any], if_empty: str = "object") -> "pd.Series[Any]":
    """As `typed`, but what Parquet cannot hold, such as numbers mixed with lists, becomes JSON."""
    from pyarrow import ArrowException
    from pydantic_core import to_json

    series = typed([_plain(value) for value in values], if_empty)
    if series.dtype != object:
        return series
    try:
        series.to_frame("column").to_parquet(io.BytesIO())
    except (ArrowException, OverflowError, TypeError, ValueError):
        as_is = (str, type(None))
        return typed(
            [v if isinstance(v, as_is) else to_json(v, fallback=str).decode() for v in series]
        )
    return series


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, PurePath | UUID) else value
