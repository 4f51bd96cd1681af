import asyncio
import hashlib
import io
from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from ...core import ipynb
from ...core.errors import ToolError
from ...core.text import Json, clip, is_binary
from ..tool import Call, Result, tool
from . import cells
from .images import image_block
from .reading import locate_to_read

_PAGE_CHARACTERS = 50_000
_PAGE_LINES = 2_000
_QUICK_BYTES = 64_000  # up to here, a hop to a thread costs more than the work
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class Arguments(Struct):
    path: str
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1)] | None = None


@tool(Arguments, concurrent=True)
async def read_file(arguments: Arguments, call: Call) -> Result:
    """Read a file; paths are relative to the workspace's root. Each line comes after its number
    and a tab, which are not part of the file. A notebook is shown as cells, an image as an image.
    A long file comes in pages: `offset` is the first line (or cell), `limit` how many.
    """
    location = await locate_to_read("read_file", arguments.path, call)
    content = await call.workspace.read(location)
    if content is None:
        raise ToolError(f"{location.path} does not exist. Find it with list_files and a glob.")
    if len(content) > _QUICK_BYTES or location.path.lower().endswith(_IMAGES):
        return await asyncio.to_thread(_present, location.path, content, arguments)
    return _present(location.path, content, arguments)


def _present(path: str, content: bytes, arguments: Arguments) -> Result:
    lines = content.count(b"\n") + (content[-1:] not in (b"", b"\n"))
    display = {"path": path, "sha256": hashlib.sha256(content).hexdigest(), "lines": lines}
    return Result(_shown(path, content, lines, arguments), display)


def _shown(path: str, content: bytes, lines: int, arguments: Arguments) -> str | list[Json]:
    limit = min(arguments.limit or _PAGE_LINES, _PAGE_LINES)
    if not content:
        return "[The file is empty.]"
    if path.lower().endswith(_IMAGES):
        return [image_block(content)]
    if ipynb.is_notebook(path) and (notebook := ipynb.parse(content)):
        first, found = arguments.offset, notebook["cells"]
        if not found:
            return "[The notebook has no cells.]"
        parts = (cells.describe(*pair) for pair in enumerate(found[first:][:limit], first))
        return _page(parts, "cell", first, len(found) - 1)
    if is_binary(content):
        raise ToolError(
            f"{path} is not UTF-8 text: it is binary or UTF-16 ({len(content):,} bytes). "
            "Inspect it with code."
        )
    first = min(max(arguments.offset, 1), lines + 1)
    return _page(_numbered(content, first, limit), "line", first, lines)


def _numbered(content: bytes, first: int, limit: int) -> list[str]:
    file = io.BytesIO(content)
    next(islice(file, first - 1, first - 1), None)
    page = file.read(_PAGE_CHARACTERS) + file.readline()
    text = page.decode("utf-8-sig", "replace").replace("\r\n", "\n").removesuffix("\n")
    lines = text.split("\n", limit)[:limit] if page else []
    return [f"{number}\t{line}" for number, line in enumerate(lines, first)]


def _page(parts: Iterable[str], unit: str, first: int, last: int) -> str:
    """As many of the parts as fit, and where to go on."""
    if first > last:
        raise ToolError(f"The offset is past the end: the last {unit} is {last}.")
    kept: list[str] = []
    room = _PAGE_CHARACTERS
    for part in parts:
        room -= len(part) + 1
        if room < 0:
            kept = kept or [clip(part, _PAGE_CHARACTERS, "Search the file to see more.")]
            break
        kept.append(part)
    if (following := first + len(kept)) <= last:
        kept.append(f"[The last {unit} is {last}. Go on with offset={following}.]")
    return "\n".join(kept)
