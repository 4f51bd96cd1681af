from msgspec import Struct

from ..tool import Call, Result, tool
from .reading import select, show

_LIMIT = 150


class Arguments(Struct):
    pattern: str
    path: str = "."
    glob: str | None = None
    ignore_case: bool = False


@tool(Arguments, concurrent=True)
async def search_files(arguments: Arguments, call: Call) -> Result:
    """Find the lines that match a Perl-style regular expression, as `path:line:text`. `path` (a
    folder or file) and `glob` narrow it. Skips binary and secret files, and git-ignored ones
    unless given as `path`.
    """
    selection = await select("search_files", arguments.path, arguments.glob, call)
    found = await call.workspace.search(
        arguments.pattern, selection, ignore_case=arguments.ignore_case, limit=_LIMIT
    )
    advice = f"More than {_LIMIT} lines match. Narrow the pattern, the path or the glob."
    display = {"path": selection.top.path, "glob": arguments.glob, "pattern": arguments.pattern}
    return Result(show(found, "No matches.", advice), display)
