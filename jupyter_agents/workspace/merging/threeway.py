"""The merge itself. It reads and writes only a store, never anybody's files."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ...core import ipynb
from ...core.text import is_binary
from .. import disk
from ..versions.objects import SUBMODULE, TREE, Changes, Edits, Entry, Objects
from . import lines, notebooks
from .renames import renames

Sides = tuple[Entry | None, Entry | None, Entry | None]  # base, ours, theirs


class Outcome(NamedTuple):
    edits: Edits  # what to change in ours; a conflict's text has markers, anything else is theirs
    conflicts: list[str]


def three_way(objects: Objects, base: str | None, ours: str, theirs: str | None) -> Outcome:
    """Make in `ours` the changes that lead from `base` to `theirs`."""
    changes = objects.changes(base, theirs)
    current = objects.entries(ours, changes)
    sides = {path: (old, current[path], new) for path, (old, new) in changes.items()}
    conflicts = set()
    if moved := [
        p for p, (old, now, new) in sides.items() if old and now != old and not (now and new)
    ]:
        we_moved = renames(objects, objects.changes(base, ours))
        they_moved = renames(objects, changes)
        for path in moved:
            old, now, new = sides[path]
            here, there = we_moved.get(path), they_moved.get(path)
            if here and here == there:
                sides[here] = (old, *sides[here][1:])
            elif here and new and here not in sides:
                current[here] = objects.find(ours, here)
                sides[here], sides[path] = (old, current[here], new), (None, None, None)
            elif there and now and not current[there]:
                sides[there], sides[path] = (old, now, sides[there][2]), (None, None, None)
            elif here or there:
                conflicts.add(path)
    edits = {}
    for path, three in sides.items():
        entry, clean = merge_entry(objects, path, three)
        if entry != current[path]:
            edits[path] = entry
        if not clean:
            conflicts.add(path)
    conflicts.update(_file_against_folder(objects, ours, edits))
    return Outcome(edits, sorted(conflicts))


def merge_entry(objects: Objects, path: str, sides: Sides) -> tuple[Entry | None, bool]:
    base, ours, theirs = sides
    if ours in (base, theirs):
        return theirs, True
    if theirs == base:
        return ours, True
    if not (ours and theirs and {ours.mode, theirs.mode} <= {disk.PLAIN, disk.EXECUTABLE}):
        return theirs or ours, False
    mode = theirs.mode if base and ours.mode == base.mode else ours.mode
    contents = objects.read_all(entry.oid for entry in sides if entry)
    old = contents[base.oid] if base else b""
    content, clean = merge_content(path, old, contents[ours.oid], contents[theirs.oid])
    return Entry(mode, objects.write(content)), clean


def merge_content(path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    if ours in (base, theirs) or theirs == base:
        return theirs if ours == base else ours, True
    if ipynb.is_notebook(path):
        return notebooks.merge(base, ours, theirs) or (theirs, False)
    if any(map(is_binary, (base, ours, theirs))):
        return theirs, False
    return lines.merge(base, ours, theirs)


def unresolved(objects: Objects, changes: Changes) -> list[str]:
    """The files that the changes leave with our conflict markers in them."""
    blobs = {path: pair for path, pair in changes.items() if pair[1] and pair[1].mode != SUBMODULE}
    marked = cache(lambda entry: bool(entry and lines.MARKER.search(objects.read(entry.oid))))
    return [path for path, (old, new) in blobs.items() if marked(new) and not marked(old)]


def _file_against_folder(objects: Objects, ours: str, edits: Edits) -> Iterable[str]:
    """The paths at which one side has a file and the other a folder."""
    written = [path for path, entry in edits.items() if entry]
    folders = {folder for path in written for folder in disk.parents(path)}
    yield from (p for p, e in objects.entries(ours, folders - edits.keys()).items() if e)
    if replaced := [p for p in written if (e := objects.find(ours, p)) and e.mode == TREE]:
        emptied = objects.derive(ours, {path: None for path, e in edits.items() if not e})
        yield from (path for path in replaced if objects.find(emptied, path))
