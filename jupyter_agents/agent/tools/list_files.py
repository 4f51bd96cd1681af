from msgspec import Struct

from ..tool import Call, Result, tool
from .reading import select, show

_LIMIT = 400


class Arguments(Struct):
    path: str = "."
    glob: str | None = None


@tool(Arguments, concurrent=True)
async def list_files(arguments: Arguments, call: Call) -> Result:
    """List the files under a folder, at any depth. `glob` filters them: `*.py`,
    `tests/**/*.{csv,json}`. A large tree is shown as folders with counts. Git-ignored folders are
    opened only when given as `path`.
    """
    selection = await select("list_files", arguments.path, arguments.glob, call)
    found = await call.workspace.list_files(selection, _LIMIT)
    text = show(found, "No files found.", "Not every file is shown. Narrow the path or the glob.")
    return Result(text, {"path": selection.top.path, "glob": arguments.glob})
