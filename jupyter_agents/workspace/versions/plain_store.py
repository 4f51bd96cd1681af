"""Versions kept in our own folder, byte for byte, for projects that git cannot serve."""

import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from .. import disk, notes
from ..disk import File
from ..ignoring import Rules
from ..litter import is_environment, is_litter
from .objects import Edits, Entry, Objects
from .store import Site, Store, Survey, sweep

Stamps = dict[str, tuple[int, int, int, Entry]]  # a file's size and times when it held the entry
CLOCK_GRAIN = 2 * 10**9  # the coarsest that file systems have, in nanoseconds


class PlainStore(Store):
    kind = "plain"

    def __init__(self, root: Path, home: Path, prefix: str = "") -> None:
        top = (root, *root.parents)[prefix.count("/")]
        super().__init__(Objects(home / "objects"), top, prefix)
        self._home = home
        self.project = Site(root, home / "index")

    def holds(self, version: str) -> bool:
        return self.objects.path(version).exists()

    def survey(self) -> Survey:
        rules = _rules(self.top)

        def enter(path: str) -> bool:
            folder = self.top / path
            skipped = is_litter(path) or rules.ignore(path + "/") or folder == self._home
            return (
                not skipped and os.access(folder, os.R_OK | os.X_OK) and not is_environment(folder)
            )

        changed: list[str] = []
        foreign: list[str] = []
        for path, entry in disk.walk(self.top, enter=enter):
            is_foreign = entry.is_dir(follow_symlinks=False) or rules.ignore(path)
            (foreign if is_foreign else changed).append(path)
        folders = [entry.name for entry in os.scandir(self.top) if entry.is_dir()]
        return Survey(None, changed, foreign, folders)

    def hash(self, folder: Path, paths: Collection[str], like: str | None) -> Edits:
        if folder != self.top or like:
            return {path: self.objects.add(disk.read(folder, path)) for path in paths}
        # The whole project: read only what was touched since the last time.
        settled = time.time_ns() - CLOCK_GRAIN
        known, stamps = _fresh(self.project), Stamps()
        edits = {}
        for path in paths:
            times = _times(folder, path)
            edits[path] = entry = known.get(path) or self.objects.add(disk.read(folder, path))
            if entry and times and times[2] < settled:
                stamps[path] = (*times, entry)
        notes.save(self.project.index, stamps)
        return edits

    def render(self, entries: Mapping[str, Entry]) -> dict[str, File]:
        return {path: File(e.mode, self.objects.read(e.oid)) for path, e in entries.items()}

    def reset(self, site: Site, version: str, only: Sequence[str] = ("",)) -> None:
        wanted = {p: e for p, e in self.objects.listing(version).items() if disk.within(p, only)}
        there = _fresh(site)
        sweep(site.files, there)  # moving a spare's files makes some of them look touched
        differing = (path for path in {*wanted, *there} if wanted.get(path) != there.get(path))
        self.put(site, {path: wanted.get(path) for path in differing})

    def strip(self, site: Site) -> None:
        sweep(site.files, _fresh(site))

    def complete(self, site: Site, version: str, present: Sequence[str]) -> None:
        listing = self.objects.listing(version)
        self.put(site, {p: e for p, e in listing.items() if not disk.within(p, present)})

    def put(self, site: Site, edits: Edits) -> None:
        stamps = {p: (*t, e) for p, e in _fresh(site).items() if (t := _times(site.files, p))}
        for path in (path for path, entry in edits.items() if not entry):
            disk.remove(site.files, path)
        for path, entry in edits.items():
            if entry:
                disk.write(site.files, path, File(entry.mode, self.objects.read(entry.oid)))
                if times := _times(site.files, path):
                    stamps[path] = (*times, entry)
        notes.save(site.index, stamps)

    def touched(self, site: Site, version: str) -> set[str]:
        listing, fresh = self.objects.listing(version), _fresh(site)
        found = {path for path, _ in disk.walk(site.files, enter=lambda path: not is_litter(path))}
        same = {path for path in found if path in fresh and fresh[path] == listing.get(path)}
        return (found | listing.keys()) - same

    def ignored(self, folder: Path, paths: Collection[str]) -> set[str]:
        rules = _rules(folder)
        return {
            path
            for path in paths
            if rules.ignore(path) or any(rules.ignore(p + "/") for p in disk.parents(path))
        }

    def collect(self, versions: Iterable[str], entries: Iterable[Entry], before: float) -> None:
        """Delete the objects written `before` that time which none of these need."""
        needed = {entry.oid for entry in (*entries, *_fresh(self.project).values())}
        for version in versions:
            self.objects.mark(version, needed)
        for path, entry in disk.walk(self.objects.folder):
            with suppress(FileNotFoundError):
                if path.replace("/", "") not in needed and entry.stat().st_mtime < before:
                    os.unlink(entry)


def _times(folder: Path, path: str) -> tuple[int, int, int] | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        found = os.lstat(f"{folder}/{path}")
        return found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return None


def _fresh(site: Site) -> dict[str, Entry]:
    """The entries of the files that were not touched since the index was written."""
    stamps = notes.load(site.index, Stamps) or {}
    written = site.index.stat().st_mtime_ns if stamps else 0
    # A file as new as the index could have changed again within the same tick of the clock.
    return {
        path: stamp[3]
        for path, stamp in stamps.items()
        if stamp[2] < written and _times(site.files, path) == stamp[:3]
    }


def _rules(top: Path) -> Rules:
    return Rules(lambda path: file.content if (file := disk.read(top, path)) else None)
