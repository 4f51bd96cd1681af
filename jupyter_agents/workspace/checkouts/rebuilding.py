"""Putting work on another footing: on the project as it is now, or together with other work."""

from collections.abc import Sequence

from ...core.errors import Refused
from ...core.work import Work
from .. import disk
from ..merging import lineage
from ..merging.receipts import standing, unmerged_base
from ..merging.threeway import three_way
from ..versions import refs
from ..versions.snapshot import Snapshot, capture
from ..versions.stores import Stores
from . import lifecycle
from .managed import Managed, held
from .note import Note, note_path


def base_after(stores: Stores, snapshot: Snapshot, after: Sequence[Work]) -> str:
    """The snapshot with the work of `after`, but for what the project has already."""
    ids = {step.id for step in lineage.steps(stores, snapshot.version, after)}
    merged = {
        id
        for id in ids
        if any(r.complete and int(r.key) < snapshot.time for r in standing(stores, id)[-1:])
    }
    return lineage.join(stores, snapshot.version, after, merged)


def rebase(stores: Stores, work: Work, onto: Sequence[Work] | None) -> tuple[Work, list[str]]:
    if not lifecycle.is_managed(work):
        raise Refused(f"{work.id} has no workspace of its own, so there is nothing to resolve.")
    with held(stores, work.id) as managed:
        lifecycle.revive(managed)
        managed.save()
        managed.shelve()
        store, old = managed.store, managed.base
        if onto is None:
            old = unmerged_base(stores, old, standing(stores, work.id))
            named = [store.shown(path) for path in managed.note.snapshot.named]
            managed.note.snapshot = capture(store, [p for p in named if (stores.root / p).exists()])
            base = managed.note.snapshot.version
        else:
            base = lineage.join(stores, old, onto)
        edits, conflicts = three_way(store.objects, old, base, managed.head)
        head = store.objects.derive(base, edits, f"Work of {work.id}")
        managed.free()
        managed.pin(head, on_branch=bool(managed.work.branch))
        scope = (*managed.work.scope, *managed.strays(edits))  # the user may have moved its files
        managed.update(base=base, head=head, scope=scope, out_of_scope=())
        return managed.record(head), [store.shown(path) for path in conflicts]


def combine(stores: Stores, id: str, works: Sequence[Work]) -> Work:
    parts = [work for work in works if lifecycle.is_managed(work)]
    if not parts:
        return Work(id, "in_place", path=str(stores.root))
    base, joined = lineage.combined(stores, parts)
    first = parts[0]
    with disk.lock(stores.home / "locks" / id):
        if note_path(stores.home, id).exists():
            managed = Managed.load(stores, id)
            lifecycle.revive(managed)
            managed.save()
            managed.shelve()
            managed.free()
        else:
            branch = refs.branch_for(id, None) if first.isolation == "worktree" else None
            work = Work(id, first.isolation, why=first.why, branch=branch, base=base)
            snapshot = Managed.load(stores, first.id).note.snapshot
            managed = Managed(stores, Note(work, snapshot, branch))
        head = managed.store.objects.derive(joined, {}, f"Work of {id}", parent=base)
        managed.pin(head, on_branch=bool(managed.work.branch))
        managed.update(base=base, head=head)
        return managed.record(head)
