from msgspec import Struct

from ...core import ipynb
from ...core.errors import ToolError
from ...core.text import counted, is_binary
from ..tool import Call, Result, tool
from .editing import Change, edit, encode, is_utf8
from .replacing import NoMatch, replace


class Arguments(Struct):
    path: str
    old: str
    new: str
    replace_all: bool = False


@tool(Arguments)
async def edit_file(arguments: Arguments, call: Call) -> Result:
    """Replace the text `old` with `new` in a file. Copy `old` exactly, without line numbers, and
    with enough around it to occur only once, unless you set `replace_all`. The file keeps its
    line ends.
    """

    def change(path: str, before: bytes | None) -> Change:
        if before is None:
            raise ToolError(f"{path} does not exist. Create it with write_file.")
        if is_binary(before):
            raise ToolError(f"{path} is binary or UTF-16. Change it with code.")
        if not (arguments.old + arguments.new).isascii() and not is_utf8(before):
            raise ToolError(
                f"{path} is not UTF-8, so `old` and `new` must be plain ASCII. "
                "Edit around the other characters, or change the file with code."
            )
        old, new = encode(arguments.old), encode(arguments.new)
        try:
            after, lines, exact = replace(before, old, new, everywhere=arguments.replace_all)
        except NoMatch:
            if ipynb.is_notebook(path):
                raise ToolError(f"{path} is a notebook. Use edit_notebook.") from None
            raise
        where = f"line {lines[0]}" if len(lines) == 1 else counted(len(lines), "place")
        loosely = "" if exact else " `old` differed in whitespace; `new` was indented to fit."
        return Change(after, f"Edited {path} at {where}.{loosely}")

    return await edit("edit_file", arguments.path, call, change)
