"""The rules of `.gitignore` files, for where git cannot be asked."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from pathspec import GitIgnoreSpec

from . import disk


class Rules:
    """`read` gives the content of the `.gitignore` at a path, if there is one that applies."""

    def __init__(
        self, read: Callable[[str], bytes | None], usable: Callable[[str], bool] = bool
    ) -> None:
        self._of = cache(lambda folder: _compile(read(folder + ".gitignore"), usable))

    def ignore(self, path: str) -> bool:
        """The path of a folder ends in a slash."""
        for folder in (*(p + "/" for p in disk.parents(path.rstrip("/"))), ""):
            if rules := self._of(folder):
                verdict = rules.check_file(path.removeprefix(folder)).include
                if verdict is not None:
                    return verdict
        return False


def _compile(content: bytes | None, usable: Callable[[str], bool]) -> GitIgnoreSpec | None:
    lines = content.decode("utf-8-sig", "replace").splitlines() if content else []
    return GitIgnoreSpec.from_lines(filter(_is_pattern, filter(usable, lines))) if lines else None


def _is_pattern(line: str) -> bool:
    """Git passes over a line that is no pattern, where pathspec raises."""
    with suppress(ValueError):
        return GitIgnoreSpec.from_lines([line]) is not None
    return False
