"""The rules of `.gitignore` files, for where git cannot be asked."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from pathspec import GitIgnoreSpec

from . import disk


class Rules:
    """`read` gives the content of the `.gitignore` at a path, if there is one that applies."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._of = cache(lambda folder: _compile(read(folder + ".gitignore")))

    def ignore(self, path: str) -> bool:
        """The path of a folder ends in a slash."""
        for folder in (*(p + "/" for p in disk.parents(path.rstrip("/"))), ""):
            if rules := self._of(folder):
                verdict = rules.check_file(path.removeprefix(folder)).include
                if verdict is not None:
                    return verdict
        return False


def is_simple(glob: str) -> bool:
    """Whether it is whole, and matches quickly: each star multiplies the ways to try."""
    stars = [part.count("*") for part in glob.split("/") if part != "**"]
    tangled = max(stars, default=0) > 4 or glob.count("*") > 10
    return len(glob) <= 500 and not tangled and not re.search(r"^!?$|\\$", glob)


def _compile(content: bytes | None) -> GitIgnoreSpec | None:
    lines = content.decode("utf-8-sig", "replace").splitlines() if content else []
    return GitIgnoreSpec.from_lines(filter(_is_pattern, lines)) if lines else None


def _is_pattern(line: str) -> bool:
    """Git passes over a line that is no pattern, where pathspec raises."""
    with suppress(ValueError):
        return is_simple(line) and GitIgnoreSpec.from_lines([line]) is not None
    return False
