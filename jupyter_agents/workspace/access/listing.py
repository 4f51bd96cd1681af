"""Which files a folder holds, by the project's ignore rules."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from ...core.errors import ToolError
from ...core.text import counted
from ..base import Found, Location, Selection
from ..ignoring import Rules
from ..litter import is_environment, is_litter
from . import files
from .paths import Paths, below
from .shortlist import Asker

SECONDS = 20.0


class Lister:
    """One look through a folder. It walks the folder itself where git cannot help."""

    def __init__(self, paths: Paths, selection: Selection) -> None:
        self.paths = paths
        self.top = top = selection.top
        self.may_read = selection.may_read
        self.prefix = _prefix(top)
        self.glob = compile_glob(selection.glob) if selection.glob else None
        self._deadline = time.monotonic() + SECONDS

    def seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    def files(self, grep: Sequence[str] = ()) -> list[str]:
        """The files, in order. Arguments for `git grep` leave out some that cannot match."""
        if not os.path.isdir(self.top.real):
            if not os.path.lexists(self.top.real):
                raise ToolError(f"{self.top.path} does not exist. List the folder above it.")
            return [self.top.path]
        names = self._ask_git(grep)
        if names is None:
            names = set(self._walk(self.top, self._rules_at_top(), {self.top.real}))
        if glob := self.glob:
            start = len(self.prefix)
            return sorted(n for n in names if glob.match_file(n[start:]) or glob.match_file(n))
        return sorted(names)

    def _ask_git(self, grep: Sequence[str]) -> set[str] | None:
        top, checkout = self.top.path, self.paths.checkout
        git = Asker(self.paths.root, checkout.git_env, self.seconds_left)
        if self.top.secret or not below(self.top.real, self.paths.root) or not git.can_tell(top):
            return None
        inputs = [name for name in checkout.live_inputs if not name.startswith("../")]
        if any(below(top, name) for name in inputs):
            return None
        inputs = [name for name in inputs if name.startswith(self.prefix)]
        shortlist = git.matching(top, grep, inputs) if grep else git.all(top)
        if shortlist is None:
            return None
        names = shortlist.files
        for name in (name.rstrip("/") for name in shortlist.unopened):
            path = Path(self.paths.root, name)
            real = self._input(name) if path.is_symlink() else str(path)
            if not path.is_dir():
                names.add(name)
            elif real and not is_environment(path):
                names.update(self._walk(Location(name, real), self._rules(f"{name}/"), {real}))
        return names

    def _walk(self, folder: Location, rules: Rules, seen: set[str]) -> Iterator[str]:
        self.seconds_left()
        prefix = _prefix(folder)
        children: list[tuple[str, bool, bool]] = []
        with suppress(OSError), files.entries(self.paths.root, folder.real) as found:
            children = [(e.name, e.is_dir(), e.is_symlink()) for e in found]
        for name, is_folder, is_link in children:
            path = prefix + name
            if is_litter(name) or rules.ignore(path + "/" * is_folder):
                continue
            if is_folder and is_environment(Path(folder.real, name)):
                continue
            real = os.path.join(folder.real, name)
            if is_folder and is_link:
                real = self._input(path)
            if not is_folder or not real:
                yield path
            elif real not in seen:
                seen.add(real)
                yield from self._walk(Location(path, real), rules, seen)

    def _input(self, link: str) -> str:
        """Where a link leads, if that is a linked input; else nowhere."""
        with suppress(ToolError):
            target = self.paths.resolve(link)
            if not (target.outside or target.secret or below(target.real, self.paths.root)):
                return target.real
        return ""

    def _rules_at_top(self) -> Rules:
        """A folder that the rules above it hide, but is asked for, has only its own."""
        above = self._rules_where(lambda path: not path.startswith(self.prefix))
        apart = os.path.isabs(self.prefix) or above.ignore(self.prefix + "any file")
        return self._rules(self.prefix if apart else "")

    def _rules(self, start: str) -> Rules:
        return self._rules_where(lambda path: path.startswith(start))

    def _rules_where(self, applies: Callable[[str], bool]) -> Rules:
        return Rules(lambda path: self._read(path) if applies(path) else None, _is_simple)

    def _read(self, path: str) -> bytes | None:
        with suppress(ToolError):
            if not (location := self.paths.resolve(path)).outside:
                return files.read(self.paths.root, location)
        return None


def outline(lister: Lister, limit: int) -> Found:
    """The files. If there are too many, deep folders are given as counts."""
    try:
        names = list(filter(lister.may_read, lister.files()))
    except TimeoutError:
        raise ToolError(
            f"Listing took over {SECONDS:.0f} seconds. List a smaller folder."
        ) from None
    lines = names if len(names) <= limit else _fold(names, lister.prefix.count("/") + 1, limit)
    return Found([*lines[:limit], *_left_out(lister, names)[:50]], more=len(names) > limit)


def _fold(names: list[str], depth: int, limit: int) -> list[str]:
    """The names, cut at the greatest depth that keeps to the limit."""
    best: Counter[str] = Counter()
    while True:
        counts = Counter(name[: len(name) - len(_deeper(name, depth))] for name in names)
        if not best or len(counts) <= limit:
            best = counts
        if len(counts) > limit:
            return [f"{n} ({counted(c, 'file')})" if n[-1] == "/" else n for n, c in best.items()]
        depth += 1


def _deeper(name: str, depth: int) -> str:
    return "".join(name.split("/", depth)[depth:])


def _left_out(lister: Lister, names: list[str]) -> list[str]:
    """What the folder itself holds besides, so that a model learns of an ignored `data/`."""
    if lister.glob:
        return []
    shown = {name[len(lister.prefix) :].partition("/")[0] for name in names}
    with suppress(OSError), files.entries(lister.paths.root, lister.top.real) as found:
        return sorted(
            lister.prefix
            + entry.name
            + ("/ (ignored or empty)" if entry.is_dir() else " (ignored)")
            for entry in found
            if entry.name not in shown
            and not is_litter(entry.name)
            and lister.may_read(lister.prefix + entry.name)
        )
    return []


def _prefix(folder: Location) -> str:
    return "" if folder.path == "." else folder.path.rstrip("/") + "/"


def _is_simple(glob: str) -> bool:
    """Whether it is whole, and matches quickly: each star multiplies the ways to try."""
    stars = [part.count("*") for part in glob.split("/") if part != "**"]
    tangled = max(stars, default=0) > 4 or glob.count("*") > 10
    return len(glob) <= 500 and not tangled and not re.search(r"^!?$|\\$", glob)


def compile_glob(glob: str) -> GitIgnoreSpec:
    if not _is_simple(glob) or glob.count("{") > 1:
        raise ToolError("That glob is too complex. Use one like *.py or src/**/*.{ts,tsx}.")
    head, _, rest = glob.removeprefix("./").partition("{")
    choices, closed, tail = rest.partition("}")
    globs = (
        [head + choice + tail for choice in choices.split(",")] if closed or not rest else [glob]
    )
    try:
        return GitIgnoreSpec.from_lines(["*", *globs] if glob.startswith("!") else globs)
    except ValueError:
        raise ToolError(f"{glob!r} is not a glob. Use one like *.py or src/**/*.ts.") from None
