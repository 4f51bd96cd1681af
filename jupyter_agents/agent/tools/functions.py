"""The user's own functions, as tools."""

import asyncio
import contextvars
import functools
import inspect
import json
import re
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import Any, NotRequired, TypedDict

from ...core.errors import ToolError
from ...core.requests import Action
from ...core.text import Json, clip, encodable
from ...store.roles.names import TOOLS
from ..annotations import adapt, explain
from ..threads import on_own_thread, start_loop
from ..tool import Call, Result, Tool

RESULT_LIMIT = 30_000
_TAKEN = {*TOOLS, "submit_result", "message_teammate"}
_loop_lock = threading.Lock()


def function_tool(function: Callable[..., Any]) -> Tool:
    """Call this in the user's thread: what the function prints goes to the cell running now."""
    inner = function.func if isinstance(function, functools.partial) else function
    name = _name(inner)
    parameters = _parameters(function, name)
    adapter, schema = adapt(_arguments(parameters, name), f"The parameters of {name}()")
    cell = contextvars.copy_context()

    def invoke(given: Json) -> Any:
        from pydantic import ValidationError

        try:
            values = adapter.validate_json(json.dumps(given))
        except ValidationError as error:
            raise ToolError(f"Invalid arguments: {explain(error)}. Correct them.") from None
        leading = [values.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        return function(*leading, **values)

    async def run(given: Json, call: Call) -> Result:
        written = ", ".join(f"{key}={value!r}" for key, value in given.items())
        await call.permit(Action(name, "call", f"{name}({written})"))
        value = await _on_thread(cell, invoke, given)
        if inspect.isawaitable(value):
            with _loop_lock:
                loop = _functions_loop()
            waiting = cell.copy().run(asyncio.run_coroutine_threadsafe, _awaited(value), loop)
            value = await asyncio.wrap_future(waiting)
        return Result(await _on_thread(cell, _as_text, value))

    return Tool(name, inspect.getdoc(inner) or f"The user's function {name}.", schema, run)


def _name(function: object) -> str:
    if not callable(function):
        raise TypeError(f"tools= takes functions, not {function!r}.")
    name: str = getattr(function, "__name__", type(function).__name__)
    if not re.fullmatch(r"[A-Za-z0-9_]{1,64}", name):
        raise TypeError(f"A tool needs a name of ASCII letters, not {name!r}. Define it with def.")
    if name in _TAKEN:
        raise ValueError(f"There is a built-in tool called {name}. Rename your function.")
    return name


def _parameters(function: Callable[..., Any], name: str) -> list[inspect.Parameter]:
    """Those that the model fills in. What `functools.partial` has bound stays bound and unseen."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except (NameError, ValueError) as error:
        raise TypeError(f"Cannot read the signature of {name}(): {error}.") from None
    bound = function.keywords if isinstance(function, functools.partial) else {}
    return [
        p
        for p in signature.parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in bound
    ]


def _arguments(parameters: list[inspect.Parameter], name: str) -> Any:
    """The parameters as one type. Defaults are left out, since one may be a key or a client."""
    fields = {}
    for p in parameters:
        hint: Any = Any if p.annotation is p.empty else p.annotation
        fields[p.name] = hint if p.default is p.empty else NotRequired[hint]
    return TypedDict(name, fields)  # type: ignore[operator]


async def _on_thread(cell: contextvars.Context, function: Callable[[Any], Any], given: Any) -> Any:
    def work() -> Any:
        try:
            return cell.copy().run(function, given)
        except BaseException as error:  # even SystemExit must not reach the engine's loop
            raise _for_model(error) from None

    return await on_own_thread(work)


@functools.cache
def _functions_loop() -> asyncio.AbstractEventLoop:
    """One loop for all async functions, so that they can share clients and locks."""
    return start_loop("jupyter-agents-tools")


async def _awaited(value: Awaitable[Any]) -> Any:
    try:
        return await value
    except BaseException as error:  # SystemExit would stop the loop
        raise _for_model(error) from None


def _for_model(error: BaseException) -> ToolError:
    if isinstance(error, ToolError):
        return error
    return ToolError(encodable(clip(f"{type(error).__name__}: {error}", 4000)))


def _as_text(value: Any) -> str:
    from pydantic_core import to_json

    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        rest = f"[The first 1,000 of {len(value):,} rows]\n" if len(value) > 1000 else ""
        value = rest + value.head(1000).to_csv()
    elif not isinstance(value, str):
        try:
            value = to_json(value, fallback=_plain).decode()
        except ValueError:
            value = repr(value)
    return encodable(clip(value, RESULT_LIMIT, "Ask for less.")) or "(empty)"


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
