"""Copying the ignored files that an instance made into the project."""

import filecmp
import os
import shutil
from pathlib import Path

from ...core.text import encodable
from ...core.work import Work
from .. import disk
from ..versions.stores import Stores
from . import saving
from .managed import Managed
from .note import note_path


def fetch(stores: Stores, work: Work) -> list[Path]:
    """Where each artifact is now. One whose name is taken gets the instance's id in its own."""
    top = stores.of(work.base).top
    with stores.lock(work.id):
        return [_copy(source, top / path, work.id) for path, source in _sources(stores, work)]


def unfetched(stores: Stores, work: Work) -> list[str]:
    """The names of those that the project has no copy of. It trusts sizes and times."""
    store = stores.of(work.base)
    with stores.lock(work.id):
        return [
            encodable(store.shown(path))
            for path, source in _sources(stores, work)
            if not _place(source, store.top / path, work.id, shallow=True).exists()
        ]


def _sources(stores: Stores, work: Work) -> list[tuple[str, Path]]:
    sources = {path: Path(entry) for path, entry in disk.walk(stores.home / "artifacts" / work.id)}
    if work.managed and work.path and note_path(stores.home, work.id).exists():
        managed = Managed.load(stores, work.id)
        sources |= {path: managed.files / path for path in saving.contents(managed).artifacts}
    return sorted(sources.items())


def _place(source: Path, wanted: Path, id: str, *, shallow: bool) -> Path:
    """Where the project has a copy of the file, or else room for one."""
    target, tries = wanted, 0
    while os.path.lexists(target):
        if target.is_file() and filecmp.cmp(source, target, shallow=shallow):
            break
        tries += 1
        target = wanted.with_stem(f"{wanted.stem}.{id}" + (f".{tries}" if tries > 1 else ""))
    return target


def _copy(source: Path, wanted: Path, id: str) -> Path:
    target = _place(source, wanted, id, shallow=False)
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(disk.TEMPORARY)
    partial.unlink(missing_ok=True)
    shutil.copy2(source, partial, follow_symlinks=False)
    return partial.rename(target)
