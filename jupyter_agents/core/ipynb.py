"""A notebook's file, read and written so that what is left alone keeps its bytes."""

import json
import re
from codecs import BOM_UTF8

import msgspec

from .text import Json


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str]
    id: str | float | None = None


class _Notebook(msgspec.Struct):
    cells: list[_Cell]
    nbformat_minor: float = 0


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def parse(content: bytes) -> Json | None:
    """The notebook, or None if these bytes are not one."""
    try:
        notebook: Json = json.loads(content.decode("utf-8-sig"))
        msgspec.convert(notebook, _Notebook)
    except (ValueError, RecursionError):
        return None
    return notebook


def dump(notebook: Json, like: bytes) -> bytes:
    """With the indent, line ends and byte order mark of the file that it replaces."""
    indent = re.search(rb"\n([ \t]+)", like[:100])
    text = json.dumps(notebook, indent=indent[1].decode() if indent else None, ensure_ascii=False)
    content = text.encode(errors="backslashreplace")  # a lone surrogate stays an escape
    content = BOM_UTF8 * like.startswith(BOM_UTF8) + content + b"\n" * like.endswith(b"\n")
    return content.replace(b"\n", b"\r\n") if b"\r\n" in like[:100] else content


def source(cell: Json) -> str:
    return "".join(cell["source"])
