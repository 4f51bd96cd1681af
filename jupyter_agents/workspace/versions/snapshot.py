"""The project as the user sees it, taken without changing anything of theirs."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ...core.secrets import is_secret_file
from ...store.home import user_home
from .. import disk
from ..litter import is_environment, is_litter
from .git import GitError
from .objects import SUBMODULE
from .store import Store, climbs_out
from .stores import Stores

LARGEST_FILE = 20 * 2**20
LARGEST_TOTAL = 200 * 2**20
BLOCK = 4096  # what even the smallest file takes up


class Snapshot(Struct, frozen=True):
    version: str
    time: int  # in nanoseconds
    inputs: tuple[str, ...] = ()  # linked into workspaces, and in no version
    named: tuple[str, ...] = ()  # those in `link=`, which may be secret
    copy: bool = False
    why: str | None = None  # the reason that git is not used
    folders: tuple[str, ...] = ()  # that no version can hold, for want of files
    pointers: tuple[str, ...] = ()  # committed links out; unlike inputs, they open nothing


def take(stores: Stores, link: Sequence[str] = (), copy: bool = False) -> Snapshot:
    if not (why := stores.why_not_git()):
        try:
            return replace(capture(stores.git, link), copy=copy)
        except (GitError, OSError) as error:
            why = str(error)
    return replace(capture(stores.plain, link), copy=True, why=why)


def capture(store: Store, link: Sequence[str] = ()) -> Snapshot:
    began = time.time_ns()
    survey = store.survey()
    named = [store.prefix + path for path in relative_links(store.top / store.prefix, link)]
    committed = store.objects.entries(survey.version, survey.changed)
    inputs = {path for path in survey.foreign if not is_litter(path)}
    in_environment = cache(lambda folder: is_environment(store.top / folder))
    ours = os.path.relpath(user_home(), store.top)
    sizes, pointers = {}, set()
    for path, entry in committed.items():
        found = disk.status(store.top, path)
        if entry and entry.mode == SUBMODULE:
            continue
        if not found or not disk.is_file(found):
            sizes[path] = 0
        elif stat.S_ISREG(found.st_mode) and not os.access(store.top / path, os.R_OK):
            inputs.add(path)
        elif entry and stat.S_ISLNK(found.st_mode) and climbs_out(store.top, path):
            pointers.add(path)
        elif entry:
            sizes[path] = found.st_size
        elif is_litter(path) or is_secret_file(path) or disk.within(path, [ours, *named]):
            continue
        elif environments := [folder for folder in disk.parents(path) if in_environment(folder)]:
            inputs.add(environments[-1])
        elif stat.S_ISLNK(found.st_mode) and leads_out(store.top, path):
            inputs.add(path)
        else:
            sizes[path] = found.st_size
    left_out = _too_much(sizes)
    for path in left_out:
        folder = path.rpartition("/")[0]
        crowded = sizes[path] <= LARGEST_FILE and not store.objects.find(survey.version, folder)
        inputs.add(folder if folder and crowded else path)
    edits = {
        **store.hash(store.top, [path for path in sizes if path not in left_out], survey.version),
        **dict.fromkeys(left_out | pointers),
    }
    version = survey.version
    if not version or any(entry != committed[path] for path, entry in edits.items()):
        version = store.objects.derive(version, edits, "Uncommitted work at the start")
    inputs = {p for p in inputs if not is_secret_file(p) and not disk.within(p, [ours])}
    inputs.update(named)
    emptied = {folder for path, e in edits.items() if not e for folder in disk.parents(path)}
    emptied = {folder for folder in emptied if not store.objects.find(version, folder)}
    folders = _folders(store.top, {*survey.folders, *emptied}, {*survey.foreign, *inputs, ours})
    return Snapshot(
        version,
        began,
        tuple(sorted(inputs)),
        tuple(named),
        folders=tuple(sorted(path for path in folders if not store.objects.find(version, path))),
        pointers=tuple(sorted(pointers - inputs)),
    )


def _folders(top: Path, starts: Iterable[str], skipped: set[str]) -> set[str]:
    """The folders at and below `starts`."""
    found, paths = set(), [p for p in starts if skipped.isdisjoint(disk.parents(p))]
    for path in paths:
        folder = top / path
        if path in found or path in skipped or is_litter(path) or is_secret_file(f"{path}/any"):
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            if not folder.is_symlink():
                found.add(path)
                paths += [f"{path}/{e.name}" for e in entries if e.is_dir(follow_symlinks=False)]
    return found


def _too_much(sizes: Mapping[str, int]) -> set[str]:
    """The large files, and past the total those of the heaviest folders, which hold data."""
    left_out = {path for path, size in sizes.items() if size > LARGEST_FILE}
    weights = {path: size + BLOCK for path, size in sizes.items() if size and path not in left_out}
    folders: Counter[str] = Counter()
    for path, weight in weights.items():
        folders[os.path.dirname(path)] += weight
    total = 0
    for path in sorted(weights, key=lambda path: (folders[os.path.dirname(path)], weights[path])):
        total += weights[path]
        if total > LARGEST_TOTAL:
            left_out.add(path)
    return left_out


def relative_links(root: Path, link: Sequence[str]) -> list[str]:
    """The paths that `link=` names, with its patterns expanded."""
    paths = []
    for given in link:
        path = os.path.relpath(root / os.path.expanduser(given), root)
        if path == "." or path.split("/")[0] in ("..", ".git"):
            raise ValueError(
                f"link={given!r} is not a path inside the project. To bring in outside data, "
                "put a symbolic link to it in the project, and name that."
            )
        found = [root / path] if os.path.lexists(root / path) else sorted(root.glob(path))
        if not found:
            raise ValueError(f"link={given!r} matches nothing in {root}. Check the path.")
        paths += [match.relative_to(root).as_posix() for match in found]
    return paths


def leads_out(top: Path, path: str) -> bool:
    """Whether a link would break, or reach the user's own files, in a copy of the folder."""
    return os.path.isabs(os.readlink(top / path)) or climbs_out(top, path)
