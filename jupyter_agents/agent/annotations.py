"""Validators and JSON schemas for the annotations that users write."""

import types
import typing
from typing import TYPE_CHECKING, Any, get_args, get_origin

from ..core.text import Json

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError


def adapt(annotation: Any, what: str) -> "tuple[TypeAdapter[Any], Json]":
    """The validator and the schema, or a TypeError that names `what`."""
    from pydantic import TypeAdapter

    try:
        adapter = TypeAdapter(_for_pydantic(annotation))
        return adapter, _untitled(adapter.json_schema())
    except Exception as error:  # pydantic has no one class for an annotation it cannot use
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise TypeError(
            f"{what} cannot be described to a model ({cause}). Use types that JSON can carry: "
            "str, int, float, bool, dates, list, dict, a dataclass, TypedDict or pydantic model."
        ) from None


def explain(error: "ValidationError") -> str:
    """What is wrong and where, without repeating the input."""
    faults = [(".".join(map(str, e["loc"])), e["msg"]) for e in error.errors()[:10]]
    return "; ".join(f"{where}: {what}" if where else what for where, what in faults)


def _for_pydantic(annotation: Any) -> Any:
    """Before Python 3.12, pydantic refuses the standard library's TypedDict."""
    import typing_extensions

    if typing.is_typeddict(annotation):
        fields = {}
        for name, hint in typing.get_type_hints(annotation, include_extras=True).items():
            if get_origin(hint) not in (typing.Required, typing.NotRequired):
                needed = name in annotation.__required_keys__
                hint = (typing.Required if needed else typing.NotRequired)[hint]
            fields[name] = _for_pydantic(hint)
        rebuilt = typing_extensions.TypedDict(annotation.__name__, fields)  # type: ignore[misc]
        rebuilt.__doc__ = annotation.__doc__
        return rebuilt
    parts = tuple(map(_for_pydantic, get_args(annotation)))
    if parts == get_args(annotation):
        return annotation
    origin: Any = typing.Union if type(annotation) is types.UnionType else get_origin(annotation)
    return origin[parts if len(parts) > 1 else parts[0]]


def _untitled(node: Any) -> Any:
    """Titles only repeat the names, and cost tokens in every request."""
    if isinstance(node, list):
        return [_untitled(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: value
        if key in ("default", "const", "enum", "examples") and "type" in node
        else _untitled(value)
        for key, value in node.items()
        if not (key == "title" and isinstance(value, str))
    }
