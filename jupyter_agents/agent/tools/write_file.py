from msgspec import Struct

from ...core.errors import ToolError
from ...core.text import counted
from ..tool import Call, Result, tool
from .editing import Change, edit, in_style_of, is_utf8


class Arguments(Struct):
    path: str
    content: str


@tool(Arguments)
async def write_file(arguments: Arguments, call: Call) -> Result:
    """Create a file, and any folders above it, or replace all of one. To change part of a file,
    use edit_file.
    """

    def change(path: str, before: bytes | None) -> Change:
        if before and "\ufffd" in arguments.content and not is_utf8(before):
            raise ToolError(
                f"{path} is not UTF-8, and this would destroy the characters shown as \ufffd. "
                "Use edit_file on the text around them."
            )
        lines = counted(len(arguments.content.splitlines()), "line")
        summary = f"{'Created' if before is None else 'Replaced'} {path} ({lines})."
        return Change(in_style_of(before or b"", arguments.content), summary)

    result = await edit("write_file", arguments.path, call, change)
    if why := await call.workspace.why_unmerged(result.display["path"]):
        return Result(f"{result.content} It will not be merged: {why}", result.display)
    return result
