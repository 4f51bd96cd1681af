"""`map`: from a template and rows to briefs, and from the results back to one table."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from .columns import storable, typed
from .placeholders import Parts, Placeholder, split
from .quoting import quoter

MAX_ROWS = 100_000
MISSING = "(missing)"
_FILLED = ("name", "path_scope", "check")


def expand(
    template: str, rows: Any, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The rows as a frame, and each row's outcome with those options that take placeholders."""
    given = {"outcome": template} | {k: options[k] for k in _FILLED if options.get(k) is not None}
    if "path_scope" in given:
        scope = given["path_scope"]
        given["path_scope"] = [str(p) for p in (scope if _is_several(scope) else [scope])]
    for option, text in given.items():
        if option != "path_scope" and not isinstance(text, str):
            raise TypeError(f"The {option} of a map is a text, not {type(text).__name__}.")
    frame, aliases = _as_frame(rows, template)
    table = _Table(frame, aliases)
    filled = {option: table.fill(option, text) for option, text in given.items()}
    return frame, [
        dict(zip(filled, row, strict=True)) for row in zip(*filled.values(), strict=True)
    ]


def join(
    inputs: pd.DataFrame | None,
    ours: pd.DataFrame,
    returned: Sequence[Mapping[str, Any] | None],
    dtypes: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Inputs, returned fields and our columns. Of two with one name, the input keeps it, then ours.

    `dtypes` names the fields that are columns even before any value has arrived.
    """
    dtypes = dtypes or {}
    names = dict.fromkeys([*dtypes, *(name for row in returned for name in row or ())])
    fields = pd.DataFrame(
        {
            name: storable([(row or {}).get(name) for row in returned], dtypes.get(name, "object"))
            for name in names
        },
        index=pd.RangeIndex(len(ours)),
    )
    taken = set() if inputs is None else {*inputs.columns, *inputs.index.names}
    ours = _renamed(ours.reset_index(drop=True), taken, "instance_", {*fields})
    fields = _renamed(fields, {*taken, *ours}, "returned_", set())
    if inputs is None:
        return pd.concat([ours, fields], axis=1)
    joined = pd.concat([inputs.reset_index(drop=True), fields, ours], axis=1)
    return joined.set_axis(inputs.index)


def _renamed(frame: pd.DataFrame, taken: set[Any], prefix: str, later: set[Any]) -> pd.DataFrame:
    used = {*taken, *frame, *later}
    names: dict[str, str] = {}
    for name in (name for name in frame.columns if name in taken):
        new = f"{prefix}{name}"
        while new in used:
            new += "_"
        used.add(names.setdefault(name, new))
    return frame.rename(columns=names)


def _is_several(value: Any) -> bool:
    return pd.api.types.is_list_like(value) and not isinstance(value, Mapping)


def _as_frame(rows: Any, template: str) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The frame, and the other placeholders that stand for its only column."""
    if hasattr(rows, "to_pandas"):
        rows = rows.to_pandas()
    if isinstance(rows, pd.Series | pd.Index) and rows.name is not None:
        rows = rows.to_frame() if isinstance(rows, pd.Series) else rows.to_frame(index=False)
    if isinstance(rows, pd.DataFrame):
        _refuse_too_many(len(rows))
        return rows.copy(), ()
    if not _is_several(rows) or hasattr(rows, "ngroups"):
        raise TypeError(
            f"map takes a DataFrame, or a list of dicts or values, not {type(rows).__name__}."
        )
    items = [_as_record(item) for item in islice(rows, MAX_ROWS + 1)]
    _refuse_too_many(len(items))
    index = rows.index if isinstance(rows, pd.Series) else pd.RangeIndex(len(items))
    if items and all(isinstance(item, Mapping) for item in items):
        keys = dict.fromkeys(key for item in items for key in item)
        columns = {key: typed([item.get(key) for item in items]) for key in keys}
        return pd.DataFrame(columns, index=range(len(items))).set_axis(index), ()
    # Plain values take the name by which the template calls them.
    names = [*dict.fromkeys(p.column for p in split(template, None) if isinstance(p, Placeholder))]
    if not items:
        return pd.DataFrame(columns=names), ()
    frame = typed(items).to_frame(names[0] if len(names) == 1 else "item").set_axis(index)
    return frame, () if names else ("", "0")


def _as_record(item: Any) -> Any:
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    if hasattr(item, "_asdict"):
        return item._asdict()
    return item.model_dump() if hasattr(item, "model_dump") else item


def _refuse_too_many(count: int) -> None:
    if count > MAX_ROWS:
        raise ValueError(f"map takes up to {MAX_ROWS:,} rows. Map them in parts, or group them.")


class _Table:
    """A frame's columns and named index levels, by the text that names them."""

    def __init__(self, frame: pd.DataFrame, aliases: Iterable[str]) -> None:
        self._frame = frame
        self._aliases = tuple(aliases)
        self._levels = {str(name): at for at, name in enumerate(frame.index.names) if name}
        self._columns: dict[str, list[int]] = {}
        for at, name in enumerate(frame.columns):
            self._columns.setdefault(str(name), []).append(at)

    def fill(self, option: str, template: Any) -> list[Any]:
        if option == "path_scope":
            each = [self._paths(self._split(path)) for path in template]
            return [[p for paths in each for p in paths[row]] for row in range(len(self._frame))]
        parts = self._split(template, self._aliases if option != "check" else ())
        if option != "check":
            return self._join(option, parts, lambda before: _or_missing)
        return self._join(option, parts, _in_command)

    def _split(self, template: str, aliases: Sequence[str] = ()) -> Parts:
        names = [*self._columns, *self._levels, *aliases]
        return split(template, names if names or len(self._frame) else None)

    def _paths(self, parts: Parts) -> list[list[str]]:
        """A placeholder that stands alone may hold a list of paths."""
        paths = self._join("path_scope", parts, lambda before: _required)
        only, *others = [part for part in parts if part] or [""]
        if others or isinstance(only, str) or not paths:
            return [[path] for path in paths]
        return [
            self._each(label, "path_scope", _required, [str(item) for item in cell] or [None])
            if _is_several(cell)
            else [path]
            for path, (label, cell) in zip(paths, self._series(only.column).items(), strict=True)
        ]

    def _join(
        self, option: str, parts: Parts, writer: Callable[[str], Callable[[str | None], str]]
    ) -> list[str]:
        pieces: list[list[str]] = []
        before = ""
        for part in parts if len(self._frame) else ():
            if isinstance(part, str):
                pieces.append([part] * len(self._frame))
            else:
                write, texts = writer(before), _texts(self._series(part.column), part)
                rows = zip(self._frame.index, texts, strict=True)
                pieces.append([self._each(at, option, write, [text])[0] for at, text in rows])
            before += part if isinstance(part, str) else "x"
        return ["".join(row) for row in zip(*pieces, strict=True)]

    @staticmethod
    def _each(
        label: Hashable,
        option: str,
        write: Callable[[str | None], str],
        texts: Sequence[str | None],
    ) -> list[str]:
        try:
            return [write(text) for text in texts]
        except ValueError as error:
            raise ValueError(f"In the {option} of row {label!r}: {error}") from None

    def _series(self, name: str) -> "pd.Series[Any]":
        if name not in self._columns and name in self._levels:
            return self._frame.index.get_level_values(self._levels[name]).to_series()
        at, *twins = self._columns.get(name, [0])
        if twins:
            raise ValueError(f"Several columns are called {name!r}. Rename all but one.")
        return self._frame.iloc[:, at]


def _texts(series: "pd.Series[Any]", placeholder: Placeholder) -> list[str | None]:
    """Each cell as text, or None where it is missing."""
    gaps = series.isna()
    if series.dtype.kind == "f" and gaps.any() and not placeholder.format:
        whole = (series[~gaps] % 1 == 0) & (series[~gaps].abs() < 2**53)
        if whole.all():  # integers, which pandas made floats to hold the gaps
            series = series.astype("Int64")
    cells = series.array if series.dtype.kind == "f" else series.tolist()  # float32 stays short
    try:
        return [
            None if gap else format(cell, placeholder.format) if placeholder.format else _text(cell)
            for cell, gap in zip(cells, gaps.tolist(), strict=True)
        ]
    except (TypeError, ValueError) as error:
        written = f"{{{placeholder.column}:{placeholder.format}}}"
        raise ValueError(f"Cannot fill {written}: {error}. Double braces to keep them.") from None


def _text(cell: Any) -> str:
    """The whole of it: `str` of a long array or a table leaves out the middle."""
    if isinstance(cell, pd.DataFrame | pd.Series):
        return cell.to_csv()
    return str(cell.tolist() if getattr(cell, "ndim", 0) else cell)


def _or_missing(text: str | None) -> str:
    return MISSING if text is None else text


def _required(text: str | None) -> str:
    if text is None or not text.strip():
        raise ValueError("the cell is empty, which would widen the scope. Fill or drop that row.")
    return text


def _in_command(before: str) -> Callable[[str | None], str]:
    quote = quoter(before)
    return lambda text: quote(text or "")
