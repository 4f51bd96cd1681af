"""Lines that would start paid work other than what was meant."""

import re
from collections.abc import Collection

_UNQUOTED = re.compile(r"""(?<!\S)(--check|--goal|--done-when)[\s=]+([^\s"']+)\s+(?=(\S+))""")
_LAST_OPTION = re.compile(r"""\s(--[\w-]+)([\s=]+("[^"]*"|'[^']*'|[^\s"'-]\S*))?$""")
_LONG_DASH = re.compile(r"(?<!\S)[\u2013\u2014]-?([\w-]+)")


def refuse_slips(
    line: str,
    text: str,
    options: Collection[str],
    *,
    flags: Collection[str],
    arguments: Collection[str],
) -> None:
    """`text` is the free text that ends the line."""
    head = line[: len(line) - len(text)]
    for dash in _LONG_DASH.finditer(line):
        if f"--{dash[1]}" in options and dash.start() <= len(head):
            raise ValueError(f"{dash[0]} has a long dash. Write --{dash[1]}.")
    for found in _UNQUOTED.finditer(line):
        option, value, following = found.groups()
        apart = following.partition("=")[0] in (*options, *arguments, "--")
        # A capital letter opens a sentence; anything else may be more of the value.
        if found.start() < len(head) and not apart and not following.lstrip("\"'")[:1].isupper():
            raise ValueError(
                f"It is unclear whether {following} belongs to {option}. Put its whole value in "
                f'straight quotes: {option} "{value.strip("“”")} …"'
            )
    last = _LAST_OPTION.search(text)
    literal = head.split()[-1:] == ["--"]
    if last and not literal and last[1] in options and (last[1] in flags) != bool(last[2]):
        raise ValueError(
            f"Put {last[1]} before the text. If it is part of the text, put -- before the text."
        )
