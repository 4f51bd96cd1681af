"""Telling which of a workspace's files are work, and committing them."""

import time
from collections.abc import Iterable

from ...core.text import encodable
from ...core.work import Work
from .. import disk
from ..litter import is_litter
from ..versions.objects import Edits
from .filling import lay_the_rest
from .links import Links
from .managed import Managed
from .scan import Scan, scan
from .scope import outside


def contents(managed: Managed) -> Scan:
    """What the workspace holds now, or held before a check that is running."""
    note = managed.note
    if not managed.intact:
        return Scan(managed.edits_of(managed.head), [])
    # An artifact stays one, even if the rule that ignored it was out of scope and is gone.
    scope = managed.scope
    kept = (path for path in note.artifacts if not disk.within(path, scope))
    apart = {*note.snapshot.inputs, *note.snapshot.pointers, *kept}
    found = scan(managed.store, managed.site, managed.base, note, apart)
    return found._replace(edits=managed.edits_of(note.aside)) if note.aside else found


def in_scope(managed: Managed, edits: Edits) -> Edits:
    """The edits that are its work. What a link to the user's files replaced stays as it was."""
    barred = outside(managed.store.objects, managed.base, edits, managed.scope)
    links = _links(managed).local(managed.base, edits)
    return {
        path: entry
        for path, entry in edits.items()
        if path not in barred and links.keys().isdisjoint((path, *disk.parents(path)))
    }


def strays(managed: Managed, edits: Edits) -> tuple[str, ...]:
    return _shown(managed, outside(managed.store.objects, managed.base, edits, managed.scope))


def why_unmerged(managed: Managed, path: str) -> str | None:
    """Why a merge would not bring a file that is written at this path, and what to do."""
    if managed.store.objects.find(managed.base, path):
        return None
    if is_litter(path):
        return "it is named like a file that tools leave behind. Use another path."
    if disk.within(path, managed.note.snapshot.inputs):
        return "it is an artifact, among the user's data. If it is source, use another path."
    if managed.store.ignored(managed.files, [path]):
        return (
            "the project ignores this path, so it is an artifact. If it is source, "
            "add an exception to .gitignore or use another path."
        )
    return None


def save(managed: Managed) -> Work:
    if not managed.intact:  # then its branch is free for the user to commit to
        tip = managed.tip()
        return managed.record(tip) if tip and tip != managed.head else managed.work
    end_aside(managed)
    managed.note.saved = time.time_ns()
    found, objects = contents(managed), managed.store.objects
    if _links(managed).fill_in(_links(managed).local(managed.base, found.edits).items()):
        found = contents(managed)
    edits, head = in_scope(managed, found.edits), managed.work.head
    if edits != managed.edits_of(managed.head):
        tip = managed.tip()
        head = objects.derive(
            managed.base, edits, f"Work of {managed.id}", parent=tip or managed.head
        )
        if managed.git and tip:
            managed.git.stage_in(
                managed.site, {p: e for p, (_, e) in objects.changes(tip, head).items()}
            )
        managed.pin(head, on_branch=bool(tip))
    managed.note.artifacts = found.artifacts
    return managed.record(
        head,
        out_of_scope=strays(managed, found.edits),
        links=_shown(managed, _links(managed).local(managed.base, found.edits)),
        artifacts=managed.artifacts(),
    )


def begin_aside(managed: Managed) -> None:
    end_aside(managed)
    managed.note.aside = managed.store.objects.derive(managed.base, contents(managed).edits)
    managed.update()


def end_aside(managed: Managed) -> None:
    if version := managed.note.aside:
        managed.note.aside = None
        _show(managed, version)
        managed.update()


def _show(managed: Managed, version: str) -> None:
    """Make the files those of a version. Artifacts stay."""
    objects = managed.store.objects
    changes = objects.changes(objects.derive(managed.base, contents(managed).edits), version)
    if changes:
        managed.store.put(managed.site, {path: new for path, (_, new) in changes.items()})
        lay_the_rest(managed)


def _links(managed: Managed) -> Links:
    return Links(managed.store, managed.files, managed.note)


def _shown(managed: Managed, paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(encodable(managed.store.shown(path)) for path in sorted(paths))
