"""Which edits lie outside an instance's scope."""

from collections.abc import Sequence
from os.path import basename

from .. import disk
from ..merging.renames import renames
from ..versions.objects import Edits, Objects


def outside(objects: Objects, base: str, edits: Edits, scope: Sequence[str]) -> set[str]:
    """A file moved out of the scope counts at both ends, or a merge would only delete it."""
    strays = {path for path in edits if not disk.within(path, scope)}
    arrived = {path: entry for path in strays if (entry := edits[path])}
    deleted = [path for path, entry in edits.items() if not entry and path not in strays]
    if not (arrived and deleted):
        return strays
    gone = {path: entry for path, entry in objects.entries(base, deleted).items() if entry}
    changes = {path: (gone.get(path), edits[path]) for path in edits if path in gone or edits[path]}
    moved = renames(objects, changes)
    # Likeness cannot tell where an empty file went, or one that was also rewritten.
    marks = {mark for path, entry in arrived.items() for mark in (basename(path), entry.oid)}
    return strays | {
        path
        for path, entry in gone.items()
        if (moved[path] in strays if path in moved else {basename(path), entry.oid} & marks)
    }
