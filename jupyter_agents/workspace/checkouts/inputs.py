"""Bringing what no version holds, such as data and installed packages, into a workspace."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ...core.secrets import is_secret_file
from ...store.home import user_home
from .. import disk
from ..litter import is_environment, is_litter
from ..versions.git_store import GitStore
from ..versions.snapshot import relative_links
from ..versions.stores import Stores

MOST_LINKS = 10_000  # for one input; the folders beyond are linked whole
LARGEST_COPY = 10 * 2**20
MOST_COPIED = 50 * 2**20
SMALL_ENVIRONMENT = 200  # files
# Builds and test runs write these again in place, which a read-only link would stop.
_GENERATED = re.compile(
    r"\.(pyi?|c|cpp|h|mo|lock)$|(^|/)(htmlcov/|(coverage|junit)\.(xml|json|lcov)$)"
)
# Such a folder is set up to compile the user's sources, and not the workspace's.
_BUILD_MARKS = {"CMakeCache.txt", "meson-private"}


class Laid(Struct):
    """What a workspace was given."""

    live: set[str] = set()  # the inputs that lead to the user's own files
    copied: dict[str, tuple[int, int]] = {}  # each copy's size and time
    targets: set[str] = set()  # where links lead outside the project


class Inputs:
    """Lays each input as real folders of links, so that new files can go beside the old.

    Small files are copied: all of them, or where links are `protected`, the generated ones.
    """

    def __init__(
        self, top: Path, files: Path, laid: Laid, named: Sequence[str], *, protected: bool
    ) -> None:
        self._top, self._files, self._laid, self._named = top, files, laid, named
        self._protected = protected
        self._room = MOST_COPIED - sum(size for size, _ in laid.copied.values())

    def lay(self, input: str) -> None:
        paths = [input]
        for path in paths:
            source = self._top / path
            if path in self._named or source.is_symlink():
                self._laid.targets.update(map(str, _outside(self._top, path, self._named)))
            # One that vanished, cannot be read, or whose place is taken, is left out.
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                there = disk.status(self._files, path)
                if there and not stat.S_ISDIR(there.st_mode):
                    continue
                if source.is_dir() and (path == input or not source.is_symlink()):
                    names = os.listdir(source)
                    if _BUILD_MARKS.intersection(names) and not disk.within(path, self._named):
                        continue
                    if there or (len(paths) + len(names) <= MOST_LINKS and self._opens(source)):
                        disk.make_folder(self._files, path)
                        paths += filter(self._wanted, (f"{path}/{name}" for name in names))
                        continue
                if not there and not self._copy(path):
                    disk.write(self._files, path, disk.File(disk.LINK, os.fsencode(source)))
                    self._laid.live.add(input)

    def _opens(self, folder: Path) -> bool:
        if not is_environment(folder):
            return True
        many = next(islice(disk.walk(folder), SMALL_ENVIRONMENT, None), None)
        return not (self._protected or many)

    def _wanted(self, path: str) -> bool:
        return not is_litter(path) and (
            not is_secret_file(path) or disk.within(path, self._secrets)
        )

    @property
    def _secrets(self) -> Iterable[str]:
        return filter(is_secret_file, self._named)

    def _is_generated(self, path: str) -> bool:
        # Not through a link, which may lead to what the sandbox hides.
        return bool(_GENERATED.search(path)) and (
            (self._top / path).resolve() == self._top.resolve() / path
        )

    def _copy(self, path: str) -> bool:
        if self._protected and not self._is_generated(path):
            return False
        found = (self._top / path).stat()
        if found.st_size > min(LARGEST_COPY, self._room) or not stat.S_ISREG(found.st_mode):
            return False
        disk.make_folder(self._files, path.rpartition("/")[0])
        copy = Path(shutil.copy2(self._top / path, self._files / path)).stat()
        self._laid.copied[path] = (copy.st_size, copy.st_mtime_ns)
        self._room -= copy.st_size
        return True


def _outside(top: Path, path: str, named: Sequence[str]) -> Iterator[Path]:
    """What a sandbox must show besides the project, for this path to be readable."""
    real = Path(os.path.realpath(top / path))
    holds_home = any(folder.is_relative_to(real) for folder in (Path.home(), user_home()))
    private = holds_home or is_secret_file(str(real))
    if path in named or (real.exists() and not real.is_relative_to(top) and not private):
        yield real


def readable_in_place(stores: Stores, link: Sequence[str]) -> list[Path]:
    """The same for one who reads the project itself, whose top two levels may hold links."""
    root = stores.root
    named = relative_links(root, link)
    levels = disk.walk(
        root,
        enter=lambda path: (
            "/" not in path and not is_litter(path) and os.access(root / path, os.R_OK)
        ),
    )
    links = [path for path, entry in levels if entry.is_symlink()]
    folders = [root]
    store = stores.plain if stores.why_not_git() else stores.git
    if isinstance(store, GitStore):
        folders += [store.top, store.common]
        head = store.resolve("HEAD")
        # A committed link may be a stranger's, and so opens nothing.
        links = [path for path in links if not store.objects.find(head, store.prefix + path)]
    return folders + [real for path in (*links, *named) for real in _outside(root, path, named)]
