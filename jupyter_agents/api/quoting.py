"""Putting a cell's text into a shell command so that it stays text."""

import re
import shlex
from collections.abc import Callable

# Where a shell, or a program that it starts, reads the text a second time. No quoting holds there.
_REREAD = re.compile(r"<<|\(\(|\$\[|\$'|\$\{[^}]*$|\bcase\s|(^|[\s;&|(])(eval\s|#)|[$\\]$")
_SCRIPT = re.compile(
    r"(\b(ba|z|da|k)?sh|python[\d.]*|node|perl|ruby|Rscript|julia)\s+(\S+\s+){0,4}?-\w*[ce]\s*$"
)
_HARMLESS = re.compile(r"[\w@%+=:,./ -]*")


def quoter(before: str) -> Callable[[str], str]:
    """How to write a text at the end of the unfinished command `before`."""
    quote, word, unquoted = _scan(before)
    script = _SCRIPT.search(before[:word])
    if "`" in unquoted or _REREAD.search(unquoted):
        return lambda text: _harmless(text) if quote or " " not in text else _refuse(text)
    if script:
        return lambda text: _harmless(text) if quote else shlex.quote(_harmless(text))
    if not quote:
        return _word
    return lambda text: text if _HARMLESS.fullmatch(text) else f"{quote}{_word(text)}{quote}"


def _scan(command: str) -> tuple[str, int, str]:
    """The quote open at the end, where the last word starts, and what is not in single quotes."""
    quotes, word, unquoted = [""], 0, ""  # each $( ) starts afresh
    escaped = False
    for at, character in enumerate(command):
        quote = quotes[-1]
        if quote != "'" and (quote != '"' or character != "#"):
            unquoted += "_" if escaped else character
        if escaped or (character == "\\" and quote != "'"):
            escaped = not escaped
        elif character in "'\"" and quote in ("", character):
            quotes[-1] = "" if quote else character
        elif character == "(" and (not quote or (quote == '"' and unquoted.endswith("$("))):
            quotes.append("")
        elif character == ")" and not quote and len(quotes) > 1:
            quotes.pop()
        elif character.isspace() and not quote:
            word = at + 1
    return quotes[-1], word, unquoted


def _word(text: str) -> str:
    if "\0" in text:
        _refuse(text)
    # Bare, `A=1` would be an assignment at the start of a command.
    return f"'{text}'" if "=" in text and shlex.quote(text) == text else shlex.quote(text)


def _harmless(text: str) -> str:
    return text if _HARMLESS.fullmatch(text) else _refuse(text)


def _refuse(text: str) -> str:
    raise ValueError(
        f"{text[:60]!r} would be read as code at that place in the command. "
        "Give the placeholder as an argument of its own, as in: python test.py {column}"
    )
