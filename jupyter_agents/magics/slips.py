"""Lines that would start paid work other than what was meant."""

import re
from collections.abc import Collection, Sequence

_TAKE_PHRASES = ("--check", "--goal", "--done-when")
_QUOTES = "\"'"
_LONG_DASH = re.compile(r"[\u2013\u2014]-?([\w-]+)")
# An option that ends a text, with its value and any paths after that.
_LAST_OPTION = re.compile(
    r"""\s(--[\w-]+)([\s=]+("[^"]*"|'[^']*'|[^\s"'-]\S*)(\s+\S+[./]\S+)*)?$"""
)


def refuse_loose_words(words: Sequence[str], options: Collection[str], *, has_body: bool) -> None:
    """`words` are as typed, up to the first of any text. `options` has all that can stand alone."""
    for word in words:
        if (dash := _LONG_DASH.fullmatch(word)) and f"--{dash[1]}" in options:
            raise ValueError(f"{word} has a long dash. Write --{dash[1]}.")
    for option, value, following in zip(words, words[1:], words[2:], strict=False):
        if option not in _TAKE_PHRASES or value[0] in _QUOTES or following[0] in _QUOTES:
            continue
        opens_text = not has_body and following[0].isalpha() and not following[0].islower()
        if not opens_text and following.partition("=")[0] not in options:
            raise ValueError(
                f"It is unclear whether {following} belongs to {option}. Put its whole value in "
                f'straight quotes: {option} "{value.strip("“”")} …"'
            )


def refuse_late_option(text: str, options: Collection[str], flags: Collection[str]) -> None:
    last = None if text[:1] in _QUOTES and text[-1:] == text[:1] else _LAST_OPTION.search(text)
    if last and last[1] in options and (last[1] in flags) != bool(last[2]):
        raise ValueError(
            f"Put {last[1]} before the text. If it is part of the text, put -- before the text."
        )
