import secrets
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core import ipynb
from ...core.errors import ToolError
from ...core.text import Json, counted
from ..tool import Call, Result, tool
from . import cells
from .diffs import unified_diff
from .editing import Change, edit, encode

_EMPTY = b'{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'


class Arguments(Struct, forbid_unknown_fields=True):
    path: str
    cell: Annotated[int, Meta(ge=0)] | None = None
    source: str | None = None
    action: Literal["replace", "insert", "delete"] = "replace"
    cell_type: Literal["code", "markdown", "raw"] | None = None


@tool(Arguments)
async def edit_notebook(arguments: Arguments, call: Call) -> Result:
    """Change one cell of a notebook; `cell` is its number in read_file, from 0. `replace` sets its
    whole `source` and clears its outputs. `insert` adds a cell before it, or at the end without
    `cell`, and creates the notebook if need be. Inserting and deleting renumber later cells.
    Nothing is run.
    """

    def change(path: str, before: bytes | None) -> Change:
        if not ipynb.is_notebook(path):
            raise ToolError(f"{path} is not an .ipynb file. Use edit_file.")
        if before is None and arguments.action != "insert":
            raise ToolError(f"{path} does not exist. Insert a cell to create it.")
        before = before or _EMPTY
        notebook = ipynb.parse(before)
        if notebook is None:
            raise ToolError(f"{path} is not a valid version 4 notebook. Repair it with edit_file.")
        index, old, new = _apply(notebook, arguments)
        done = {"replace": "Replaced", "insert": "Inserted", "delete": "Deleted"}[arguments.action]
        summary = f"{done} cell {index}. {path} has {counted(len(notebook['cells']), 'cell')}."
        diff = unified_diff(path, _text(index, old), _text(index, new))
        return Change(ipynb.dump(notebook, before), summary, diff)

    return await edit("edit_notebook", arguments.path, call, change)


def _apply(notebook: Json, arguments: Arguments) -> tuple[int, Json | None, Json | None]:
    """Change the notebook. Returns the cell's number, and the cell before and after."""
    found, inserting = notebook["cells"], arguments.action == "insert"
    index = len(found) if inserting and arguments.cell is None else arguments.cell
    if index is None or index >= len(found) + inserting:
        raise ToolError(f"Give `cell`, from 0. The notebook has {counted(len(found), 'cell')}.")
    if arguments.action == "delete":
        return index, found.pop(index), None
    if arguments.source is None:
        raise ToolError("Give the cell's whole `source`.")
    old = None if inserting else found[index]
    kind = arguments.cell_type or (old["cell_type"] if old else "code")
    new = {"metadata": {}, **(old or {})}
    if inserting and notebook.get("nbformat_minor", 0) >= 5:
        new["id"] = secrets.token_hex(4)
    for key in ("attachments",) if kind == "code" else ("outputs", "execution_count"):
        new.pop(key, None)
    if kind == "code":
        new |= {"outputs": [], "execution_count": None}
    new |= {"cell_type": kind, "source": arguments.source.splitlines(keepends=True)}
    found[index : index + (not inserting)] = [dict(sorted(new.items()))]
    return index, old, new


def _text(index: int, cell: Json | None) -> bytes:
    return encode(cells.describe(index, cell | {"outputs": []}) + "\n") if cell else b""
