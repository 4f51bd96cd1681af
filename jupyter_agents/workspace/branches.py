"""Listing and switching branches."""

from pathlib import Path

from ..core.errors import Refused
from ..core.text import Json, encodable
from ..core.work import Work
from .checkouts import lifecycle
from .checkouts.managed import held
from .merging.landing import project_lock
from .versions import refs
from .versions.stores import Stores


def describe(stores: Stores) -> list[Json]:
    """`held_by` is the instance, or the folder of the user's own worktree, that has it."""
    if stores.why_not_git():
        return []
    rows = []
    for name, branch in refs.branches(stores.git).items():
        holder = "" if branch.current else branch.worktree
        if Path(holder).is_relative_to(stores.home / "workspaces"):
            holder = Path(holder).parent.name
        held_by = encodable(holder) or None
        rows.append({"name": encodable(name), "current": branch.current, "held_by": held_by})
    return rows


def switch(stores: Stores, branch: str, create: bool, work: Work | None) -> Work | None:
    git = stores.git
    refs.check_name(git, branch)
    if work and work.managed:
        if branch == work.branch:
            return work
        if not create:
            raise Refused(
                "An instance's workspace can move only to a new branch. Pass create=True, or "
                "switch the project and start an instance from there."
            )
        with held(stores, work.id) as managed:
            return lifecycle.rename_branch(managed, branch)
    with project_lock(stores):
        git.git("switch", "--no-overwrite-ignore", *(["--create"] if create else []), branch)
    return work
