"""Bringing a workspace's files to disk: its version, its inputs and its artifacts."""

import os
from contextlib import suppress

from ...core.errors import Refused
from .. import disk
from .inputs import Inputs
from .managed import EVERYTHING, Managed
from .spares import Spares


def fill(managed: Managed, *, whole: bool, protected: bool) -> None:
    """Bring the files to disk: all, or at least those in the scope."""
    note, store = managed.note, managed.store
    if not managed.files.is_dir():
        raise Refused(f"The workspace of {managed.id} was removed.")
    if note.present and note.source != str(store.top):
        _unlink_inputs(managed)
    elif note.present == EVERYTHING or (note.present and not whole):
        return
    if not note.present:
        present = EVERYTHING if managed.work.head else _first_part(managed)
        if present == EVERYTHING:
            Spares(managed.home, store).take(managed.site)
        store.reset(managed.site, managed.head, present)
        disk.make_folder(managed.files, store.prefix.rstrip("/"))
        note.present = present
    if whole and note.present != EVERYTHING:
        store.complete(managed.site, managed.base, note.present)
        note.present = EVERYTHING
    _unshelve(managed)
    inputs = Inputs(store.top, managed.files, note.laid, note.snapshot.named, protected=protected)
    for input in note.snapshot.inputs:
        if disk.within(input, note.present) or any(disk.within(p, [input]) for p in note.present):
            inputs.lay(input)
    lay_the_rest(managed)
    note.source = str(store.top)
    managed.update()


def lay_the_rest(managed: Managed) -> None:
    """Empty folders, and links that only work from the user's folder."""
    note = managed.note
    for path in note.snapshot.folders:
        if disk.within(path, note.present):
            with suppress(NotADirectoryError):
                disk.make_folder(managed.files, path)
    for path in note.snapshot.pointers:
        if disk.within(path, note.present) and not disk.status(managed.files, path):
            link = disk.File(disk.LINK, os.fsencode(managed.store.top / path))
            with suppress(NotADirectoryError):
                disk.write(managed.files, path, link)


def _unshelve(managed: Managed) -> None:
    # Only to where `scan` looks. The rest follow when the workspace is completed.
    shelved = (p for p, _ in disk.walk(managed.shelf) if disk.within(p, managed.note.present))
    paths = [path for path in shelved if not os.path.lexists(managed.files / path)]
    managed.note.artifacts += paths
    managed.update()  # first, so that no kill can leave them where nobody looks
    for path in paths:
        with suppress(NotADirectoryError):
            disk.move(managed.shelf, path, managed.files)


def _first_part(managed: Managed) -> tuple[str, ...]:
    """The scope, and the files that say how git treats it."""
    folders = {"", *(f"{parent}/" for path in managed.scope for parent in disk.parents(path))}
    rules = (folder + name for folder in folders for name in (".gitignore", ".gitattributes"))
    return (
        EVERYTHING
        if not managed.work.scope or "" in managed.scope
        else (*managed.scope, *sorted(rules))
    )


def _unlink_inputs(managed: Managed) -> None:
    for path, entry in disk.walk(managed.files):
        if entry.is_symlink() and os.readlink(entry) == f"{managed.note.source}/{path}":
            os.unlink(entry)
