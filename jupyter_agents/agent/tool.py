"""What a tool is, and what it is given."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from inspect import cleandoc
from typing import Any, Protocol, TypeVar

import msgspec

from ..core.errors import ToolError
from ..core.requests import Action
from ..core.text import Json
from ..workspace.base import Workspace

Arguments = TypeVar("Arguments", bound=msgspec.Struct)


@dataclass(slots=True)
class Result:
    content: str | list[Json]  # for the model: text, or text and image blocks
    display: Json = field(default_factory=dict)  # for people: stored in the `result` event
    is_error: bool = False


class Call(Protocol):
    """One call of a tool, by one agent."""

    @property
    def id(self) -> str: ...

    @property
    def workspace(self) -> Workspace: ...

    async def permit(self, action: Action) -> None:
        """Return once the action may go ahead, asking if need be; else raise `ToolError`.

        Call it before any effect: after a restart, a call that got past it with anything but
        a read is never repeated, and any other call is.
        """

    @property
    def may_read(self) -> Callable[[str], bool]:
        """False for a path that a deny rule covers: searches and listings leave it out."""

    async def ask(self, question: str, choices: Sequence[str] = ()) -> str: ...


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    schema: Json
    run: Callable[[Json, Call], Awaitable[Result]]
    concurrent: bool = False  # may run beside its neighbours in one reply

    @property
    def definition(self) -> Json:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}


def tool(
    arguments: type[Arguments], *, concurrent: bool = False
) -> Callable[[Callable[[Arguments, Call], Awaitable[Result]]], Tool]:
    """Make a tool of a function: its name, its docstring, and a struct of its arguments."""

    def define(function: Callable[[Arguments, Call], Awaitable[Result]]) -> Tool:
        async def run(given: Json, call: Call) -> Result:
            # Models write null for an argument that they mean to leave out.
            present = {name: value for name, value in given.items() if value is not None}
            try:
                parsed = msgspec.convert(present, arguments, strict=False)
            except msgspec.ValidationError as error:
                raise ToolError(f"Invalid arguments: {error}. Correct them and retry.") from None
            return await function(parsed, call)

        description = " ".join(cleandoc(function.__doc__ or "").split())
        return Tool(function.__name__, description, _schema(arguments), run, concurrent)

    return define


def _schema(arguments: type) -> Json:
    """The struct's JSON schema, inlined and without what would only cost tokens."""
    (root,), definitions = msgspec.json.schema_components([arguments], ref_template="{name}")

    def lean(node: Any) -> Any:
        if isinstance(node, list):
            return [lean(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return lean({k: v for k, v in definitions[node["$ref"]].items() if k != "title"})
        if len(options := node.get("anyOf", ())) == 2 and options[1] == {"type": "null"}:
            return lean({k: v for k, v in node.items() if k != "anyOf"}) | lean(options[0])
        return {k: lean(v) for k, v in node.items() if k != "default" or v}

    schema: Json = lean(root)
    return schema
