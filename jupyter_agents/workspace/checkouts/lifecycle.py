"""Starting, setting aside and bringing back an instance's branch and workspace."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from ...core.brief import Brief
from ...core.errors import Error, Refused
from ...core.work import Work
from .. import disk
from ..versions import refs
from ..versions.git import GitError
from ..versions.snapshot import Snapshot
from ..versions.stores import Stores
from . import saving
from .managed import Managed, held
from .note import Note, note_path


def start(stores: Stores, id: str, brief: Brief, snapshot: Snapshot, base: str) -> Managed:
    """An empty workspace: a worktree if one is wanted and can be made, else a managed copy."""
    copy = snapshot.copy or brief.isolation == "copy"
    branch = None if copy else refs.branch_for(id, brief.name)
    work = Work(
        id,
        "copy" if copy else "worktree",
        why=None if brief.isolation == "copy" else snapshot.why,
        branch=branch,
        scope=brief.path_scope,
        base=base,
    )
    with stores.lock(id):
        if note_path(stores.home, id).exists():  # a kill cut an earlier start short
            Managed.load(stores, id).free()
        managed = Managed(stores, Note(work, snapshot, branch))
        try:
            managed.pin(base, on_branch=not copy)
            managed.create()
        except GitError as error:
            if copy or not managed.git:
                raise
            with suppress(GitError):
                refs.update(managed.git, {f"{refs.BRANCHES}{branch}": None})
            managed.note.branch = None
            reason = str(error).splitlines()[0]
            managed.update(
                isolation="copy", branch=None, why=f"no worktree could be made ({reason})"
            )
            managed.pin(base, on_branch=False)
            managed.create()
        managed.connect()
    return managed


def reopen(stores: Stores, id: str) -> Managed:
    with held(stores, id) as managed:
        revive(managed)
        tip = check_branch(managed)
        if managed.intact and managed.site.index.exists():
            saving.end_aside(managed)
        else:
            if managed.intact:
                _rescue(managed)
            elif tip and tip != managed.head:
                managed.record(tip)
            managed.create()
        managed.connect()
        return managed


def check_branch(managed: Managed) -> str | None:
    """The tip of its branch, if it should have one."""
    branch, tip = managed.work.branch, managed.tip()
    if branch and not tip:
        raise Refused(
            f"The branch {branch} is gone, so {managed.id} cannot go on. "
            f"`git branch {branch} {managed.head[:12]}` may bring it back."
        )
    return tip


def _rescue(managed: Managed) -> None:
    """Save a worktree that git has forgotten."""
    managed.note.worktree = None
    saving.save(managed)
    managed.shelve()


def revive(managed: Managed) -> Work:
    """Give released work its branch again."""
    note = managed.note
    if note.released:
        note.released = False
        if managed.git and note.branch and not managed.work.branch:
            kept = managed.git.resolve(refs.KEPT + managed.id) or managed.head
            refs.update(
                managed.git, {refs.BRANCHES + note.branch: kept, refs.KEPT + managed.id: None}
            )
        path = managed.files / managed.store.prefix
        managed.update(branch=note.branch, path=str(path) if managed.intact else None)
    return managed.work


def release(managed: Managed) -> Work:
    """Save the work, drop the branch and free the workspace. One that cannot be read stays."""
    try:
        saving.save(managed)
    except (Error, OSError):
        retire([managed])
    else:
        retire([managed])
        managed.free()
    return managed.work


def retire_all(stores: Stores, ids: Sequence[str]) -> dict[str, Work]:
    stored = sorted({id for id in ids if note_path(stores.home, id).exists()})
    works: dict[str, Work] = {}
    for start in range(0, len(stored), 100):  # each lock is an open file
        with ExitStack() as locks:
            some = [locks.enter_context(held(stores, id)) for id in stored[start : start + 100]]
            retire(some)
        works |= {managed.id: managed.work for managed in some}
    return works


def retire(some: Sequence[Managed]) -> None:
    """Swap each branch of ours for a hidden reference, and keep the artifacts."""
    git = next((managed.git for managed in some if managed.git), None)
    branches = refs.branches(git) if git else {}
    changes: dict[str, str | None] = {}
    for managed in some:
        name = managed.work.branch or ""
        branch = branches.get(name)
        if managed.git and not managed.note.released:
            changes[refs.KEPT + managed.id] = branch.tip if branch else managed.head
        free = branch and branch.worktree in ("", str(managed.files))
        if free and refs.is_ours(name, managed.id):
            changes[refs.BRANCHES + name] = None
            del branches[name]
    if git:
        refs.update(git, changes)
    for managed in some:
        managed.shelve()
        managed.note.released = True
        name = managed.work.branch or ""
        managed.update(path=None, branch=name if name in branches else None)


def is_clean(managed: Managed) -> bool:
    """Whether all in the workspace is saved. If that cannot be told, it is not."""
    try:
        edits = saving.contents(managed).edits
        saved = (managed.edits_of(managed.head), managed.edits_of(managed.tip() or managed.head))
    except (Error, OSError):
        return False
    return saving.in_scope(managed, edits) in saved and saving.strays(managed, edits) in (
        (),
        managed.work.out_of_scope,
    )


def save_if_stirred(stores: Stores, id: str) -> Work:
    """Save only if one of its own files, or what a folder lists, has changed since the last save.

    That misses only a write in place to another file, which `tidy` finds.
    """
    with held(stores, id) as managed:
        own = managed.edits_of(managed.head)
        watched = {*own, *(f for path in own for f in disk.parents(path))}
        for path in watched.union(managed.store.objects.folders(managed.base)):
            with suppress(FileNotFoundError, NotADirectoryError):  # then its folder has changed
                if os.lstat(f"{managed.files}/{path}").st_ctime_ns > managed.note.saved:
                    return saving.save(managed)
        return managed.work


def tidy(stores: Stores, id: str) -> bool:
    """Free a retired workspace. False if it stays, since it may have been edited by hand."""
    with suppress(Error, OSError), held(stores, id) as managed:
        if managed.note.released:
            if not is_clean(managed):
                return False
            release(managed)
    return True


def reclaim(managed: Managed) -> Work | None:
    """Bring back retired work with the edits made by hand in its workspace, if there are any."""
    if managed.note.released and managed.intact and not is_clean(managed):
        saving.contents(managed)  # one that cannot be read stays retired
        revive(managed)
        return saving.save(managed)
    return None


def recount(managed: Managed) -> Work:
    """List its files afresh, when more or less of it has been merged."""
    return managed.record(managed.work.head)


def rename_branch(managed: Managed, branch: str) -> Work:
    """Carry on in a new branch, which is the user's and never cleaned up."""
    git, old = managed.git, managed.work.branch
    if not git or managed.work.isolation != "worktree":
        raise Refused(f"{managed.id} works in a managed copy, which has no branches.")
    git.git("branch", "--no-track", branch, managed.tip() or managed.head)
    if managed.git_dir and managed.git_dir.exists():
        git.git(f"--git-dir={managed.git_dir}", "symbolic-ref", "HEAD", refs.BRANCHES + branch)
    managed.note.branch = branch
    managed.update(branch=branch)
    if old and refs.is_ours(old, managed.id):
        refs.update(git, {refs.BRANCHES + old: None})
    return managed.work
