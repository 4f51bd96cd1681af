"""Spelling out `**options` for help and Tab completion."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_keywords(defaults: Mapping[str, Any]) -> Callable[[Function], Function]:
    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, rest = signature.parameters.values()
        more = [
            rest.replace(name=n, kind=rest.KEYWORD_ONLY, default=d, annotation=rest.empty)
            for n, d in defaults.items()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*named, *more])
        return function

    return spell_out


def like(method: Callable[..., Any]) -> Callable[[Function], Function]:
    """For a function that calls this method of the default project."""

    def copy(function: Function) -> Function:
        signature = inspect.signature(method)
        _, *parameters = signature.parameters.values()
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = method.__doc__
        return function

    return copy
