"""Sorting what is in a workspace into work, strays, artifacts and litter."""

import stat
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from .. import disk
from ..litter import is_environment, is_litter
from ..versions.objects import SUBMODULE, Edits
from ..versions.snapshot import LARGEST_FILE
from ..versions.store import Site, Store
from .note import Note


class Scan(NamedTuple):
    edits: Edits  # from the base, inside the scope or not
    artifacts: list[str]


def scan(store: Store, site: Site, base: str, note: Note, apart: Collection[str]) -> Scan:
    """No new file at or below a path in `apart` is an edit."""

    @cache
    def in_environment(folder: str) -> bool:
        return is_environment(site.files / folder) and not store.objects.find(base, folder)

    known = store.objects.entries(base, _candidates(store, site, base, note.present))
    tracked = [path for path, entry in known.items() if entry and entry.mode != SUBMODULE]
    new, artifacts = {}, []
    for path in (path for path, entry in known.items() if not entry):
        if any(map(in_environment, disk.parents(path))):
            continue
        found = disk.status(site.files, path)
        if not found or not disk.is_file(found):
            continue
        regular = stat.S_ISREG(found.st_mode)
        given = any(name in apart for name in (path, *disk.parents(path)))
        if not given and found.st_size <= LARGEST_FILE:
            new[path] = regular
        elif regular and note.laid.copied.get(path) != (found.st_size, found.st_mtime_ns):
            artifacts.append(path)
    ignored = store.ignored(site.files, new)
    artifacts += [path for path in ignored if new[path]]
    hashed = dict(store.hash(site.files, [*tracked, *(new.keys() - ignored)], base))
    # Tracked litter that a command has made again counts as it was last saved.
    remade = [p for p in tracked if is_litter(p) and hashed[p] not in (None, known[p])]
    hashed |= store.objects.entries(note.work.head or base, set(remade) - note.written)
    return Scan({path: e for path, e in hashed.items() if e != known[path]}, sorted(artifacts))


def _candidates(store: Store, site: Site, base: str, present: Sequence[str]) -> Iterator[str]:
    for path in store.touched(site, base):
        if not disk.within(path, present) or (is_litter(path) and not _tracks(store, base, path)):
            continue
        yield path
        # Git does not look inside a folder in which an instance ran `git init`.
        if not (site.files / path).is_symlink() and (site.files / path).is_dir():
            inside = disk.walk(site.files, path, enter=lambda folder: not is_litter(folder))
            yield from (inner for inner, _ in inside if not is_litter(inner))


def _tracks(store: Store, base: str, path: str) -> bool:
    return bool(store.objects.entries(base, [path])[path])
