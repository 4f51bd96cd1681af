"""Storing the objects of `data=`, each under the name of its content."""

import keyword
import os
import pickle
import re
import reprlib
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import cloudpickle
import xxhash

from ...core.brief import Datum
from ...core.errors import Refused
from ...core.text import clip, encodable, headline

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SHOWN_COLUMNS = 60


def send(objects: Mapping[str, Any], folder: Path) -> tuple[Datum, ...]:
    """Store each object as it is now. One that is already stored is only read, not written."""
    if not isinstance(objects, Mapping):
        raise TypeError('data= takes names and objects, such as data={"sales": df}.')
    for name in objects:
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"data= needs names that can be Python variables, not {name!r}.")
    files = {name: folder / f"{_name(name, value)}.pickle" for name, value in objects.items()}
    for name, file in files.items():
        try:
            _store(objects[name], file)
        except OSError as error:
            raise Refused(
                f"Cannot store the data {name!r} in {folder}: {error.strerror}. "
                "Free some space, or set JUPYTER_AGENTS_HOME to a larger disk."
            ) from None
    return tuple(Datum(name, str(file), _describe(objects[name])) for name, file in files.items())


def _name(name: str, value: Any) -> str:
    try:
        return fingerprint(value)
    except Exception as error:  # an object's own pickling code may raise anything
        raise TypeError(
            f"The data {name!r} cannot be sent: {headline(str(error), 200)}. "
            "Send what it holds instead, or offer a function that uses it with tools=[...]."
        ) from None


def _store(value: Any, file: Path) -> None:
    """Two pickles: the folders from which the object's classes may come, then the object."""
    if file.exists():
        os.utime(file)  # clean-up goes by age
        return
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(".part", dir=file.parent)
    try:
        with open(handle, "wb") as stream:
            pickle.dump([os.path.realpath(entry) for entry in sys.path], stream)
            cloudpickle.dump(value, stream, protocol=5)
        os.replace(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)


def fingerprint(value: Any) -> str:
    digest = xxhash.xxh3_128()
    _Canonical(SimpleNamespace(write=digest.update), protocol=5).dump(value)
    return digest.hexdigest()


class _Canonical(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickle to hash, without what differs between kernels or between copies of one frame."""

    def persistent_id(self, value: Any) -> Any:
        kind = type(value)
        if kind in (set, frozenset) and all(type(item) is str for item in value):
            return (kind.__name__, *sorted(value))
        return None

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is CodeType:  # its file is named after the kernel's process
            return self.dispatch_table[kind](value.replace(co_filename="", co_firstlineno=1))
        if (pandas := sys.modules.get("pandas")) and kind is pandas.DataFrame:
            columns = [column.array for _, column in value.items()]
            parts = (value.columns, value.index, value.attrs, *columns)
            return str, (" ".join(map(fingerprint, parts)),)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and len(reduced if isinstance(reduced, tuple) else ()) > 2:
            make, (*skeleton, _random_id, _extra), *state = reduced  # a class made in a cell
            return make, tuple(skeleton), *state
        return reduced


def _describe(value: Any) -> str:
    """A few lines for the brief, the same for equal objects."""
    kind = type(value).__name__
    pandas = sys.modules.get("pandas")
    try:
        if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
            text = f"{kind}, {_describe_table(pandas.DataFrame(value))}"
        elif hasattr(value, "shape") and hasattr(value, "dtype"):
            text = f"{kind}, shape {tuple(value.shape)}, dtype {value.dtype}"
        else:
            brief = reprlib.Repr()
            brief.maxlevel, brief.maxstring, brief.maxother = 3, 200, 300
            size = f" of length {len(value):,}" if isinstance(value, _SIZED) else ""
            text = f"{kind}{size}: {_ADDRESS.sub('', brief.repr(value))}"
    except Exception:  # a broken repr or shape is no reason to refuse the object
        text = kind
    return encodable(clip(text, 3000))


_SIZED = (str, bytes, list, tuple, dict, set, frozenset)


def _describe_table(frame: Any) -> str:
    top = frame.iloc[:3, :_SHOWN_COLUMNS]
    columns = ", ".join(f"{headline(str(name), 40)} ({kind})" for name, kind in top.dtypes.items())
    more = ", …" if frame.shape[1] > _SHOWN_COLUMNS else ""
    cells = top.iloc[:, :20].astype(object).map(lambda cell: headline(str(cell), 40))
    rows = _ADDRESS.sub("", cells.to_csv()).rstrip()
    shape = f"{len(frame):,} rows x {frame.shape[1]:,} columns"
    return f"{shape}: {columns}{more}\nIt starts:\n{rows}"
