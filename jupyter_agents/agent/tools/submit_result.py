"""The typed value that `returns=` asks for, and the tool that hands it in."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from ...core.errors import ToolError
from ...core.text import Json, clip
from .. import tables
from ..annotations import adapt, explain
from ..tool import Call, Result, Tool

_DTYPES = {"boolean": "boolean", "integer": "Int64", "number": "float64", "string": "string"}


class Returns:
    """A value is stored as JSON, and becomes the user's type when it is read."""

    def __init__(self, annotation: Any) -> None:
        self._adapter, self.schema = None, tables.SCHEMA
        pandas = sys.modules.get("pandas")
        if isinstance(annotation, str | dict | list | tuple):
            raise TypeError("returns= takes a type, such as int, list[str] or a dataclass.")
        if not (pandas and annotation is pandas.DataFrame):
            self._adapter, self.schema = adapt(annotation, f"returns={annotation!r}")

    @classmethod
    def from_schema(cls, schema: Json) -> Self:
        """For when the type went with its kernel: values are plain lists and dicts."""
        returns = cls.__new__(cls)
        returns._adapter, returns.schema = None, schema
        return returns

    @property
    def is_table(self) -> bool:
        return self.schema == tables.SCHEMA

    def load(self, stored: Any) -> Any:
        if self.is_table:
            return tables.load(stored)
        return self._adapter.validate_json(json.dumps(stored)) if self._adapter else stored

    def columns(self, stored: Any) -> Json:
        """A row's share of `df`: the value's fields, or else one column, `value`."""
        if stored is None:
            return {}
        plain = stored
        if self._adapter:
            plain = self._adapter.dump_python(self.load(stored), warnings=False)
        elif self.is_table and isinstance(stored, dict):
            plain = self.load(stored).to_dict("records")
        return plain if self._fields and isinstance(plain, dict) else {"value": plain}

    @cached_property
    def dtypes(self) -> dict[str, str]:
        """The columns of `df`, with the dtype that each has until a value arrives."""
        fields = self._fields or {"value": {} if self.is_table else self.schema}
        kinds = {name: self._resolve(field).get("type") for name, field in fields.items()}
        return {name: _DTYPES.get(str(kind), "object") for name, kind in kinds.items()}

    @cached_property
    def _fields(self) -> Json:
        return dict(self._resolve(self._unaliased).get("properties", {}))

    def _resolve(self, node: Json) -> Json:
        """The schema behind a reference or an Optional."""
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            return self._resolve(self._unaliased.get("$defs", {}).get(name, {}))
        options = [option for option in node.get("anyOf", ()) if option != {"type": "null"}]
        return self._resolve(options[0]) if len(options) == 1 else node

    @cached_property
    def _unaliased(self) -> Json:
        return self._adapter.json_schema(by_alias=False) if self._adapter else self.schema

    def accept(self, given: Any) -> Any:
        """What to store for a model's value. Raises if it is invalid."""
        try:
            return self._validate(given)
        except ValueError:
            # Models often send an object as a string of JSON.
            if isinstance(given, str):
                with suppress(json.JSONDecodeError):
                    return self._validate(json.loads(given))
            raise

    def _validate(self, given: Any) -> Any:
        if self.is_table:
            return tables.from_rows(given)
        if self._adapter is None:
            return _conforming(given, self.schema)
        from pydantic import ValidationError

        try:
            value = self.load(given)
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        # With defaults filled in and "3" made 3, unless the type's own hooks change it on the way.
        with suppress(ValueError):
            tidy = self._adapter.dump_python(value, mode="json", by_alias=True, warnings=False)
            if self.load(tidy) == value:
                return tidy
        return given


def _conforming(given: Any, schema: Json) -> Any:
    import jsonschema

    try:
        jsonschema.validate(given, schema)
    except jsonschema.ValidationError as error:
        raise ValueError(f"{error.json_path}: {error.message}") from None
    return given


def submit_result(returns: Returns) -> Tool:
    async def run(given: Json, call: Call) -> Result:
        if "value" not in given:
            raise ToolError('Call submit_result again, with the result under "value".')
        value = given["value"]
        accept: Callable[[Any], Any] = returns.accept
        try:
            if returns.is_table and isinstance(value, str) and value.endswith(".parquet"):
                value, accept = await tables.read_file(value, call), tables.from_parquet
            # On a thread, since the user's validators may be slow.
            stored = await asyncio.to_thread(_guarded, accept, value)
        except ValueError as error:
            cause = clip(str(error), 2000).removesuffix(".")
            raise ToolError(f"Invalid value: {cause}. Correct it and submit again.") from None
        return Result("Accepted. End with a short report.", {"value": stored})

    inner = {key: part for key, part in returns.schema.items() if key != "$defs"}
    schema = {"type": "object", "properties": {"value": inner}, "required": ["value"]}
    if "$defs" in returns.schema:
        schema["$defs"] = returns.schema["$defs"]
    return Tool("submit_result", "Hand in your result, before your final report.", schema, run)


def _guarded(accept: Callable[[Any], Any], value: Any) -> Any:
    """Whatever a validator raises, the value is what it could not take."""
    try:
        return accept(value)
    except ValueError:
        raise
    except Exception as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
