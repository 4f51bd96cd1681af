"""Copying the ignored files that an instance made into the project."""

import filecmp
import os
import shutil
from pathlib import Path

from ...core.work import Work
from .. import disk
from ..versions.stores import Stores
from .lifecycle import is_managed
from .managed import Managed


def fetch(stores: Stores, work: Work) -> list[Path]:
    """Where each artifact is now. One whose name is taken gets the instance's id in its own."""
    shelf = stores.home / "artifacts" / work.id
    with disk.lock(stores.home / "locks" / work.id):
        sources = {path: shelf for path, _ in disk.walk(shelf)}
        if is_managed(work) and work.path:
            managed = Managed.load(stores, work.id)
            sources |= dict.fromkeys(managed.scan().artifacts, managed.files)
        top = stores.of(work.base).top
        return [
            _copy(source / path, top / path, work.id) for path, source in sorted(sources.items())
        ]


def _copy(source: Path, wanted: Path, id: str) -> Path:
    target, tries = wanted, 0
    while os.path.lexists(target):
        if target.is_file() and filecmp.cmp(source, target, shallow=False):
            return target
        tries += 1
        target = wanted.with_stem(f"{wanted.stem}.{id}" + (f".{tries}" if tries > 1 else ""))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(disk.TEMPORARY)
    partial.unlink(missing_ok=True)
    shutil.copy2(source, partial, follow_symlinks=False)
    return partial.rename(target)
