"""Splitting a template into its own text and its `{column}` placeholders."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import NamedTuple

from ..core.errors import unknown

_TOKEN = re.compile(r"\{\{|\{([^{}\n]*)\}|[{}]")
_NAME = re.compile(r"[^\W\d][\w .-]*")
_WITH_FORMAT = re.compile(r"(.+):([\w.,<>^=+%#-]+)")


class Placeholder(NamedTuple):
    column: str
    format: str = ""


Parts = list[str | Placeholder]


def split(template: str, columns: Collection[str] | None) -> Parts:
    """Doubled braces are literal, and so are braces around what can be no column, such as JSON.

    With `columns` of None, every name counts as one.
    """
    parts: Parts = []
    single: list[bool] = []  # for each brace that is open, whether it was written once
    at = 0
    while token := _TOKEN.search(template, at):
        parts.append(template[at : token.start()])
        at = token.end()
        if token[1] is not None:
            variable = template.endswith("$", 0, token.start())
            parts.append(_placeholder(token[1], columns, variable) or token[0])
        elif token[0] == "}":
            if not (single and single.pop()) and template.startswith("}", at):
                at += 1
            parts.append("}")
        else:
            single.append(token[0] == "{")
            parts.append("{")
    return [*parts, template[at:]]


def _placeholder(
    inside: str, columns: Collection[str] | None, variable: bool
) -> Placeholder | None:
    readings = [Placeholder(inside), Placeholder(inside.strip())]
    if formatted := _WITH_FORMAT.fullmatch(inside):
        readings.append(Placeholder(formatted[1], formatted[2]))
    for reading in readings:
        if columns is not None and reading.column in columns:
            return reading
    if variable:  # the shell's ${HOME}
        return None
    named = next((reading for reading in readings[1:] if _NAME.fullmatch(reading.column)), None)
    if columns is None:
        return named
    if named or get_close_matches(inside, columns, cutoff=0.85):
        message = unknown("column", named.column if named else inside, columns)
        raise ValueError(f"{message} For literal braces, write {{{{{inside}}}}}.")
    return None
