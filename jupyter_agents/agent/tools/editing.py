"""What the tools that edit have in common: read, show the change, ask, write."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import Callable
from typing import NamedTuple

from ...core import ipynb
from ...core.errors import ToolError
from ...core.requests import Action
from ...core.text import clip
from ..tool import Call, Result
from .diffs import unified_diff
from .reading import risks_of

_SHOWN_CHARACTERS = 20_000


class Change(NamedTuple):
    content: bytes
    summary: str  # for the model
    diff: str = ""  # for people, if the diff of the bytes is not the clearest


async def edit(
    tool: str, path: str, call: Call, change: Callable[[str, bytes | None], Change]
) -> Result:
    """Apply `change`, a function of the file's path and its content."""
    workspace = call.workspace
    location = await workspace.locate(path, writing=True)
    before = await workspace.read(location)
    if before is not None and (location.secret or not call.may_read(location.path)):
        # Whether an edit matches, and what it nearly matches, tell what the file holds.
        await call.permit(Action("read_file", "read", location.path, risks_of(location)))
    after, summary, diff = await asyncio.to_thread(_prepare, location.path, before, change)
    if after == before:
        return Result(f"{location.path} already is that way.", {"path": location.path, "diff": ""})
    shared = workspace.work.isolation == "shared"
    await call.permit(Action(tool, "edit", location.path, ("project",) if shared else (), diff))
    await workspace.write(location, after, replacing=before)
    shown = "" if location.secret else clip(diff, _SHOWN_CHARACTERS)
    return Result(summary, {"path": location.path, "diff": shown})


def encode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ToolError("The text holds half of a surrogate pair. Remove it and retry.") from None


def in_style_of(before: bytes, text: str) -> bytes:
    """The text with the byte order mark and the line ends of the file that it replaces."""
    content = encode(text)
    if uses_crlf(before):
        content = content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return BOM_UTF8 + content.removeprefix(BOM_UTF8) if before.startswith(BOM_UTF8) else content


def uses_crlf(content: bytes) -> bool:
    return content.count(b"\r\n") * 2 > content.count(b"\n")


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _prepare(
    path: str, before: bytes | None, change: Callable[[str, bytes | None], Change]
) -> Change:
    after, summary, diff = change(path, before)
    if ipynb.is_notebook(path) and before and not ipynb.parse(after) and ipynb.parse(before):
        raise ToolError(f"That would leave {path} an invalid notebook. Use edit_notebook.")
    return Change(after, summary, diff or unified_diff(path, before, after))
