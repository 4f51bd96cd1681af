"""Putting work on another footing: on the project as it is now, or together with other work."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...core.errors import MergeConflict, Refused
from ...core.text import listed
from ...core.work import Merged, Work
from .. import notes
from ..merging import lineage
from ..merging.receipts import Receipt, draft, standing, unmerged_base
from ..merging.threeway import three_way
from ..versions import refs
from ..versions.snapshot import Snapshot, capture
from ..versions.stores import Stores
from . import lifecycle, saving
from .managed import Managed, held
from .note import Note, note_path


def base_after(stores: Stores, snapshot: Snapshot, after: Sequence[Work]) -> str:
    """The snapshot with the work of `after`, but for what the project has already."""
    works = {work.id: work for work in after}
    for id, base, head in dict.fromkeys(lineage.steps(stores, snapshot.version, after)):
        if merges := [r for r in standing(stores, id) if int(r.key) < snapshot.time]:
            rest = unmerged_base(stores, base, merges)
            # Of one that is no longer in the record, only an older version may be known.
            merged = id not in works and merges[-1].complete
            left = not merged and stores.of(rest).objects.changes(rest, head)
            works[id] = Work(id, "worktree", base=rest, head=head if left else None)
    return lineage.join(stores, snapshot.version, [*after, *works.values()])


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
        moved.append(replace(receipt, taken=objects.entries(version, edits), had=edits, found={}))
        version = objects.derive(version, edits)
    return version, [replace(receipt, base=version) for receipt in moved]


def combine(stores: Stores, id: str, works: Sequence[Work]) -> Work:
    parts = [work for work in works if work.managed]
    if not parts:
        return Work(id, "in_place", path=str(stores.root))
    base, first = lineage.first_snapshot(stores, parts), parts[0]
    objects = stores.of(base).objects
    head = combined = objects.derive(
        lineage.join(stores, base, parts), {}, f"Work of {id}", parent=base
    )
    with stores.lock(id):
        if note_path(stores.home, id).exists():
            managed = Managed.load(stores, id)
            lifecycle.revive(managed)
            saving.save(managed)
            head = _with_own_edits(managed, head)
            managed.shelve()
            managed.free()
            _leave_branch_if_checked_out(managed, head)
        else:
            branch = refs.branch_for(id, None) if first.isolation == "worktree" else None
            work = Work(id, first.isolation, why=first.why, branch=branch, base=base)
            snapshot = Managed.load(stores, first.id).note.snapshot
            managed = Managed(stores, Note(work, snapshot, branch))
        managed.pin(head, on_branch=bool(managed.work.branch))
        managed.note.combined = combined
        managed.update(base=base, head=head)
        return managed.record(head)


def _with_own_edits(managed: Managed, combined: str) -> str:
    """What the user has done on the combined work's branch goes on top of its new version."""
    objects = managed.store.objects
    before = managed.note.combined or managed.head
    if objects.commit(before).parent != managed.base:
        before = managed.base
    edits, conflicts = three_way(objects, before, combined, managed.head)
    if files := [managed.store.shown(path) for path in conflicts]:
        raise MergeConflict(f"Your edits on its branch conflict in {listed(files)}.", files)
    return objects.derive(combined, edits, "Edits by hand") if edits else combined


def _leave_branch_if_checked_out(managed: Managed, head: str) -> None:
    """Moved under the user's checkout, it would make their next commit take the news back."""
    branch = managed.git and refs.branches(managed.git).get(managed.work.branch or "")
    if branch and branch.worktree:
        managed.note.branch = refs.branch_for(managed.id, head[:7])
        managed.update(branch=managed.note.branch)


def hand_over(stores: Stores, work: Work, to: str) -> tuple[Work, list[str], Merged]:
    """What is unmerged of some work, as another's, on the project as it is now.

    Returns that, its conflicts, and the merge that the work counts as once the other is merged.
    """
    assert work.base
    rest = unmerged_base(stores, work.base, standing(stores, work.id))
    store = stores.of(rest)
    changes = store.objects.changes(rest, work.head)
    receipt = replace(draft(work.id, work.base, store.prefix, changes, complete=True), heir=to)
    notes.save(receipt.path(stores.home), receipt)
    return *rebase(stores, combine(stores, to, [replace(work, base=rest)]), None), receipt.merged()
