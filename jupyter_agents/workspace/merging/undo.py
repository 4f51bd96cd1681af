"""Taking changes back out of the project. It is a merge, run backwards."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from ...core.errors import MergeConflict, Overlap, Refused
from ...core.text import listed
from ...core.work import Merged
from .. import disk
from ..versions import refs
from ..versions.objects import Changes
from ..versions.stores import Stores
from .destination import Destination
from .landing import project_lock
from .receipts import Receipt, exact_store, left_a_trace, receipt_for, standing, was_renamed


def undo(stores: Stores, merged: Merged, or_in_files: bool) -> None:
    with project_lock(stores):
        if not (receipt := receipt_for(stores.home, merged)):
            advice = f" `git revert {merged.commit[:12]}` still works." if merged.commit else ""
            raise Refused(f"This merge was undone already, or is too old to undo.{advice}")
        if receipt.heir:
            raise Refused(f"Its work was merged as {receipt.heir}. Undo that instance's merge.")
        changed = None
        if receipt.commit:
            with suppress(Refused) if or_in_files else nullcontext():
                changed = _revert_commit(stores, receipt, receipt.commit)
        if changed is None and not was_renamed(stores, receipt):
            changed = revert_files(stores, receipt.prefix, receipt.files)
        if not changed and left_a_trace(stores, receipt):
            raise Refused(
                f"What the merge brought to {listed(merged.files)} was moved or rewritten since, "
                "so nothing was undone. Take it out by hand."
            )
        receipt.path(stores.home).unlink()


def revert_files(stores: Stores, prefix: str, files: Changes) -> bool:
    """Take back uncommitted changes, keeping what was edited around them. False if none were."""
    with _refusing():
        return change_files(stores, prefix, {p: (new, old) for p, (old, new) in files.items()})


def change_files(stores: Stores, prefix: str, files: Changes) -> bool:
    """Merge changes into the user's files as they are. False if they had them already."""
    store = exact_store(stores, prefix)
    derive = store.objects.derive
    before, after = (derive(None, {p: pair[side] for p, pair in files.items()}) for side in (0, 1))
    now = derive(None, {path: store.objects.add(disk.read(store.top, path)) for path in files})
    destination = Destination(stores, store, commit=False, start=now)
    destination.take(before, after, "")
    (step,) = destination.files()
    destination.land([step])
    return bool(step)


def _revert_commit(stores: Stores, receipt: Receipt, commit: str) -> bool:
    git = stores.git
    destination = Destination(stores, git, commit=True)
    holders = refs.holders(git, commit)
    here = refs.is_ancestor(git, commit, destination.start)
    if not here and all(other.key != receipt.key for other in standing(stores, receipt.id)):
        if holders:
            branch = holders[0].removeprefix(refs.BRANCHES)
            raise Refused(f"The merge is on {branch}, not here. Switch to it, then undo.")
        return False
    _, parent, message = git.objects.commit(commit)
    assert parent
    subject = message.partition("\n")[0]
    with _refusing():
        destination.take(commit, parent, f'Revert "{subject}"\n\nThis reverts commit {commit}.')
    if destination.start == commit and set(holders) <= {destination.ref}:
        destination.version = parent  # nothing else has seen the commit, so it can simply go
    (step,) = destination.files()
    for path, (now, _) in step.items():
        # The exact bytes, unless later edits followed a rename back to this path.
        as_before = git.objects.find(destination.version, path) == git.objects.find(parent, path)
        if as_before and path in receipt.files and receipt.files[path][1] == now:
            step[path] = (now, receipt.files[path][0])
    destination.land([step])
    return bool(step)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Overlap as error:
        raise Refused(f"{error}, so nothing was undone. Commit or stash it first.") from None
    except MergeConflict as error:
        raise Refused(f"{error} that undoing would destroy. Take them back first.") from None
