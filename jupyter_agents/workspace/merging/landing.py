"""Changing the user's files, index and branch so that a kill leaves them as before or as after."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from ...core.errors import Refused
from .. import disk, notes
from ..versions import refs
from ..versions.objects import Entry
from ..versions.stores import Stores
from .receipts import Receipt, exact_store

Pairs = dict[str, tuple[Entry | None, Entry | None]]  # before and after
JOURNAL, LANDED = "landing.json", "landed.json"


class Move(Struct, frozen=True):
    ref: str
    old: str
    new: str


class Landing(Struct, frozen=True):
    """Written down first, and crossed out last. With a `move`, that is the moment it counts."""

    prefix: str
    files: Pairs
    staged: Pairs
    move: Move | None
    receipts: list[Receipt]


@contextmanager
def project_lock(stores: Stores) -> Iterator[None]:
    """Keep every other merge out, in any process, and settle one that was cut short."""
    with stores.lock("project"):
        _settle(stores)
        yield


def recover(stores: Stores) -> list[Receipt]:
    """Settle a merge that was cut short. Returns the latest merges, which a kill may have hid."""
    with project_lock(stores):
        latest = notes.load(stores.home / LANDED, Landing)
        return [r for r in latest.receipts if r.path(stores.home).exists()] if latest else []


def land(stores: Stores, landing: Landing) -> None:
    journal = stores.home / JOURNAL
    notes.save(journal, landing)
    try:
        if edited := _swap(stores, landing.prefix, landing.files):
            raise Refused(f"{edited[0]} changed just now, so nothing was done. Try again.")
        if move := landing.move:
            git = stores.git
            git.stage(git.git, {path: after for path, (_, after) in landing.staged.items()})
            git.git("update-ref", "-m", "jupyter-agents", move.ref, move.new, move.old)
        for receipt in landing.receipts:
            notes.save(receipt.path(stores.home), receipt)
    except OSError as error:
        _settle(stores, failed=True)
        raise Refused(f"A file could not be written: {error}. Fix that and try again.") from None
    except Refused:
        _settle(stores, failed=True)
        raise
    journal.replace(stores.home / LANDED)


def _settle(stores: Stores, *, failed: bool = False) -> None:
    journal = stores.home / JOURNAL
    if not (landing := notes.load(journal, Landing)):
        return
    move = landing.move
    if move and _has_moved(stores, move):
        for receipt in landing.receipts:
            notes.save(receipt.path(stores.home), receipt)
    # If the user has committed since the kill, the files are theirs as they are.
    elif not move or failed or stores.git.resolve("HEAD") == move.old:
        _roll_back(stores, landing)
    journal.replace(stores.home / LANDED)


def _has_moved(stores: Stores, move: Move) -> bool:
    git = stores.git
    if git.resolve(move.ref) == move.new:
        return True
    return refs.is_ancestor(git, move.new, move.ref) and not refs.is_ancestor(
        git, move.new, move.old
    )


def _roll_back(stores: Stores, landing: Landing) -> None:
    top = exact_store(stores, landing.prefix).top
    for folder in {path[: path.rfind("/") + 1] for path in landing.files}:
        disk.remove(top, folder + disk.TEMPORARY)
    _swap(stores, landing.prefix, {p: (new, old) for p, (old, new) in landing.files.items()})
    if landing.staged:
        git = stores.git
        now = git.staged(git.git, landing.staged)
        git.stage(
            git.git, {p: old for p, (old, new) in landing.staged.items() if now.get(p) == new}
        )
    for receipt in landing.receipts:
        receipt.path(stores.home).unlink(missing_ok=True)


def _swap(stores: Stores, prefix: str, files: Pairs) -> list[str]:
    """Write each file that is still as expected, deletions first. Returns the others."""
    store = exact_store(stores, prefix)
    others = []
    for path, (old, new) in sorted(files.items(), key=lambda item: item[1][1] is not None):
        if disk.read(store.top, path) != store.objects.file(old):
            others.append(path)
        elif file := store.objects.file(new):
            disk.write(store.top, path, file)
        else:
            disk.remove(store.top, path)
    return others
