"""Which files a folder holds, by the project's ignore rules."""

import os
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import ToolError
from ..core.text import counted
from . import files
from .base import Found, Location, Selection
from .litter import is_environment, is_litter
from .paths import Paths, below

if TYPE_CHECKING:
    from pathspec import PathSpec

SECONDS = 20.0
_Rules = tuple[tuple[str, "PathSpec"], ...]  # each .gitignore that applies, by its folder's prefix


class Lister:
    """One look through a folder. Git does the walking where it can, as it is far quicker."""

    def __init__(self, paths: Paths, git_env: Mapping[str, str], selection: Selection) -> None:
        self.paths = paths
        self.top = top = selection.top
        self.may_read = selection.may_read
        self.prefix = "" if top.path == "." else top.path.rstrip("/") + "/"
        self.glob = _glob(selection.glob) if selection.glob else None
        self._git_env = git_env
        self._deadline = time.monotonic() + SECONDS

    def seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    def files(self, grep: Sequence[str] = ()) -> list[str]:
        """The files, in order. With arguments for `git grep`, some that cannot match are left out."""
        if not os.path.isdir(self.top.real):
            if not os.path.lexists(self.top.real):
                raise ToolError(f"{self.top.path} does not exist. List the folder above it.")
            return [self.top.path]
        names = self._ask_git(grep)
        if names is None:
            names = set(self._walk(self.top, self._rules_above(), {self.top.real}))
        if glob := self.glob:
            start = len(self.prefix)
            return sorted(n for n in names if glob.match_file(n[start:]) or glob.match_file(n))
        return sorted(names)

    def _ask_git(self, grep: Sequence[str]) -> set[str] | None:
        """None if git cannot tell: it is missing, or the folder is ignored or not its own."""
        name = below(self.top.real, self.paths.root)
        if name is None or self.top.secret or not shutil.which("git"):
            return None
        if name != "." and not self._git("ls-files", "-co", "--exclude-standard", "--directory")[0]:
            return None
        if grep:
            # Only the index knows the files that are tracked despite the ignore rules.
            found, forced = self._git(
                "grep", "--no-index", "--exclude-standard", "--no-color", "--no-full-name",
                "--no-recurse-submodules", "-l", *grep,
                also=("ls-files", "-ci", "--exclude-standard"),
            )  # fmt: skip
            return self._ask_git(()) if found is None else {*found, *(forced or ())}
        staged, others = self._git(
            "ls-files", "-cdst", also=("ls-files", "-o", "--exclude-standard")
        )
        if staged is None or others is None:
            return None
        rows = [row.split("\t", 1) for row in staged]
        names = {name for _, name in rows} - {name for tag, name in rows if tag[0] == "R"}
        nested = {name for tag, name in rows if tag[2:8] == "160000"}
        nested |= {name for name in others if name.endswith("/")}
        names = (names | set(others)) - nested
        for repository in nested:
            with suppress(ToolError):
                folder = self.paths.locate(f"./{repository}")
                if not folder.outside:
                    names.update(self._walk(folder, (), {folder.real}))
        return names

    def _git(self, *command: str, also: Sequence[str] = ()) -> list[list[str] | None]:
        """The names that one or two commands print, run side by side. None for a failure."""
        env = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k[:10] == "GIT_CONFIG"}
        env |= {"LC_ALL": "C.UTF-8", "GIT_LITERAL_PATHSPECS": "1", **self._git_env}
        running = [
            subprocess.Popen(
                ["git", "-c", "core.fsmonitor=false", verb, "-z", *rest, "--", self.top.path],
                cwd=self.paths.root,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # an interrupt is meant for the user's cell
            )
            for verb, *rest in filter(None, (command, also))
        ]
        try:
            outputs = [git.communicate(timeout=self.seconds_left())[0] for git in running]
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        finally:
            for git in running:
                with git:
                    git.kill()
        return [
            os.fsdecode(output).split("\0")[:-1] if git.returncode in (0, 1) else None
            for git, output in zip(running, outputs, strict=True)
        ]

    def _walk(self, folder: Location, rules: _Rules, seen: set[str]) -> Iterator[str]:
        self.seconds_left()
        prefix = "" if folder.path == "." else folder.path.rstrip("/") + "/"
        children: list[tuple[str, bool, bool]] = []
        with suppress(OSError), files.entries(self.paths.root, folder.real) as found:
            children = [(e.name, e.is_dir(), e.is_symlink()) for e in found]
        if any(name == ".gitignore" for name, *_ in children):
            rules += self._rules_in(prefix)
        for name, is_folder, is_link in children:
            path = prefix + name
            if is_litter(name) or _ignored(rules, path + "/" * is_folder):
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
            target = self.paths.locate(os.path.join(".", link))
            if not (target.outside or target.secret or below(target.real, self.paths.root)):
                return target.real
        return ""

    def _rules_above(self) -> _Rules:
        """The rules from the folders above. A folder that they hide, but is asked for, has none."""
        prefixes = [self.prefix[: at + 1] for at, c in enumerate(self.prefix) if c == "/"]
        if not prefixes or os.path.isabs(self.prefix):
            return ()
        rules = tuple(rule for prefix in ["", *prefixes[:-1]] for rule in self._rules_in(prefix))
        return () if _ignored(rules, self.prefix) or _ignored(rules, self.prefix + "\1") else rules

    def _rules_in(self, prefix: str) -> _Rules:
        from pathspec import GitIgnoreSpec

        with suppress(ToolError, ValueError):
            location = self.paths.locate(os.path.join(".", prefix, ".gitignore"))
            if not location.outside and (content := files.read(self.paths.root, location)):
                lines = content.decode("utf-8-sig", "replace").splitlines()
                return ((prefix, GitIgnoreSpec.from_lines(lines)),)
        return ()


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


def _ignored(rules: _Rules, path: str) -> bool:
    verdicts = (spec.check_file(path[len(prefix) :]).include for prefix, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _glob(glob: str) -> "PathSpec":
    from pathspec import GitIgnoreSpec

    if len(glob) > 500 or glob.count("*") > 12 or glob.count("{") > 1:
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
