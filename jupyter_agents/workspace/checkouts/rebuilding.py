"""Putting work on another footing: on the project as it is now, or together with other work."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...core.errors import Refused
from ...core.work import Work
from .. import notes
from ..merging import lineage
from ..merging.receipts import Receipt, standing, unmerged_base
from ..merging.threeway import three_way
from ..versions import refs
from ..versions.snapshot import Snapshot, capture
from ..versions.stores import Stores
from . import lifecycle, saving
from .managed import Managed, held
from .note import Note, note_path


def base_after(stores: Stores, snapshot: Snapshot, after: Sequence[Work]) -> str:
    """The snapshot with the work of `after`, but for what the project has already."""
    steps = list(lineage.steps(stores, snapshot.version, after))
    earlier = {
        id: [receipt for receipt in standing(stores, id) if int(receipt.key) < snapshot.time]
        for id in {step.id for step in steps}
    }
    merged = {step for step in steps if any(r.complete for r in earlier[step.id][-1:])}
    works = list(after)
    for index, work in enumerate(after):
        if work.base and (work.id, work.base, work.head) in merged:  # but for any follow-up
            rest = unmerged_base(stores, work.base, earlier[work.id])
            if stores.of(rest).objects.changes(rest, work.head):
                works[index] = replace(work, base=rest)
    return lineage.join(stores, snapshot.version, works, merged)


def rebase(stores: Stores, work: Work, onto: Sequence[Work] | None) -> tuple[Work, list[str]]:
    if not work.managed:
        raise Refused(f"{work.id} has no workspace of its own, so there is nothing to resolve.")
    with held(stores, work.id) as managed:
        lifecycle.revive(managed)
        saving.save(managed)
        managed.shelve()
        store, old = managed.store, managed.base
        merges = [receipt for receipt in standing(stores, work.id) if receipt.base == old]
        if onto is None:
            named = [store.shown(path) for path in managed.note.snapshot.named]
            managed.note.snapshot = capture(store, [p for p in named if (stores.root / p).exists()])
            now = managed.note.snapshot.version
        else:
            now = lineage.join(stores, old, onto)
        rest = unmerged_base(stores, old, merges)
        edits, conflicts = three_way(store.objects, rest, now, managed.head)
        base, merges = _without(stores, now, merges)
        head = store.objects.derive(now, edits, f"Work of {work.id}", parent=base)
        managed.free()
        managed.pin(head, on_branch=bool(managed.work.branch))
        own = {path: new for path, (_, new) in store.objects.changes(base, head).items()}
        scope = (
            *managed.work.scope,
            *saving.strays(managed, own),
        )  # the user may have moved its files
        for receipt in merges:
            notes.save(receipt.path(stores.home), receipt)
        managed.update(base=base, head=head, scope=scope, out_of_scope=(), links=())
        return managed.record(head), [store.shown(path) for path in conflicts]


def _without(stores: Stores, version: str, merges: Sequence[Receipt]) -> tuple[str, list[Receipt]]:
    """The version less these merges, and them on that base, so that an undone one can return."""
    objects, moved = stores.of(version).objects, []
    for count, receipt in reversed(list(enumerate(merges))):
        before, after = (unmerged_base(stores, receipt.base, merges[: count + n]) for n in (0, 1))
        edits, conflicts = three_way(objects, after, version, before)
        edits = {path: edits[path] for path in edits.keys() - conflicts}
        moved.append(replace(receipt, taken=objects.entries(version, edits)))
        version = objects.derive(version, edits)
    return version, [replace(receipt, base=version) for receipt in moved]


def combine(stores: Stores, id: str, works: Sequence[Work]) -> Work:
    parts = [work for work in works if work.managed]
    if not parts:
        return Work(id, "in_place", path=str(stores.root))
    base, joined = lineage.combined(stores, parts)
    first = parts[0]
    with stores.lock(id):
        if note_path(stores.home, id).exists():
            managed = Managed.load(stores, id)
            lifecycle.revive(managed)
            saving.save(managed)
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
