"""An instance's changes alone, on top of the user's commit, fit to be published."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import Refused
from ...core.text import listed
from ...core.work import Work
from .. import disk
from ..merging.lineage import origin
from ..merging.threeway import three_way
from ..versions.objects import SUBMODULE, Changes, Edits, Entry, Objects
from ..versions.stores import Stores

_PASSAGE = 3  # this many lines in a row are no coincidence
_STRUCTURE = re.compile(rb'\W*$|"[\w/+.-]+": ')  # brackets, and the keys in a notebook


def to_publish(stores: Stores, work: Work, onto: str) -> Edits:
    """The edits to `onto`. Refuses those that would carry uncommitted work with them."""
    assert work.base and work.head
    store, objects = stores.git, stores.git.objects
    base, head = work.base, work.head
    if stores.of(base) is not store:
        base, head = _imported(stores, base, head, onto)
    edits, conflicts = three_way(objects, base, onto, head)
    if conflicts:
        raise Refused(
            f"The changes to {listed([store.shown(path) for path in conflicts])} do not apply to "
            "your last commit. Nothing was pushed. If they build on uncommitted work, commit that "
            "first; else call resolve()."
        )
    if not edits:
        raise Refused(f"Your branch already has the changes of {work.id}. Push it with git.")
    uncommitted = objects.changes(onto, origin(objects, base))
    current = objects.entries(onto, edits)
    published = {path: (current[path], entry) for path, entry in edits.items()}
    if copied := _copied(objects, uncommitted, published):
        raise Refused(
            f"{listed([store.shown(path) for path in copied])} would publish a copy of your "
            "uncommitted work. Nothing was pushed. Commit that work first."
        )
    return edits


def _imported(stores: Stores, base: str, head: str, onto: str) -> tuple[str, str]:
    """A managed copy's change, as two commits in the repository."""
    plain, store = stores.plain.objects, stores.git
    changes = plain.changes(base, head)
    versions = [onto]
    for side in (0, 1):
        with tempfile.TemporaryDirectory(dir=stores.home) as folder:
            for path, pair in changes.items():
                if file := plain.file(pair[side]):
                    disk.write(Path(folder), store.prefix + path, file)
            edits = store.hash(Path(folder), [store.prefix + path for path in changes], onto)
        versions.append(store.objects.derive(versions[-1], edits))
    return versions[1], versions[2]


def _copied(objects: Objects, uncommitted: Changes, published: Changes) -> list[str]:
    """The files to which a whole uncommitted file, or a passage of one, was copied or moved."""
    private = {piece for pair in uncommitted.values() for piece in _added(objects, *pair)}
    if not private:
        return []
    return [path for path, pair in published.items() if private & _added(objects, *pair)]


def _added(objects: Objects, old: Entry | None, new: Entry | None) -> set[int]:
    if not new or new.mode == SUBMODULE or not (content := objects.read(new.oid)).strip():
        return set()
    before = objects.read(old.oid) if old and old.mode != SUBMODULE else b""
    known = set(_lines(before))
    lines = [line for line in _lines(content) if line not in known]
    passages = zip(*(lines[start:] for start in range(_PASSAGE)), strict=False)
    return {hash(new.oid), *map(hash, passages)}


def _lines(content: bytes) -> Iterable[bytes]:
    return (line for line in map(bytes.strip, content.split(b"\n")) if not _STRUCTURE.match(line))
