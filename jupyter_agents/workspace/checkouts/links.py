"""Links to the user's files, which commands copy and move as if they were the files."""

import os
from collections.abc import Iterable
from os.path import realpath
from pathlib import Path

from ...core.secrets import is_secret_file
from ...store.home import user_home
from .. import disk
from ..litter import is_litter
from ..versions.objects import Edits
from ..versions.store import Store
from .inputs import LARGEST_COPY, MOST_COPIED
from .note import Note


class Links:
    def __init__(self, store: Store, files: Path, note: Note) -> None:
        self._store, self._files, self._note = store, files, note

    def local(self, base: str, edits: Edits) -> dict[str, str]:
        """The links among the edits that mean nothing on another machine, and their targets."""
        objects = self._store.objects
        links = {path: entry for path, entry in edits.items() if entry and entry.mode == disk.LINK}
        users = set(objects.entries(base, edits).values()) if links else set()  # only moved
        targets = {p: os.fsdecode(objects.read(e.oid)) for p, e in links.items() if e not in users}
        return {path: target for path, target in targets.items() if self._is_local(path, target)}

    def fill_in(self, links: Iterable[tuple[str, str]]) -> bool:
        """Give plain copies of small inputs their content. Returns whether there were any."""
        copies = {path: source for path, target in links if (source := self._copied(path, target))}
        if sum(source.stat().st_size for source in copies.values()) > MOST_COPIED:
            return False
        for path, source in copies.items():
            if file := disk.read(source.parent, source.name):
                disk.write(self._files, path, file)
        return bool(copies)

    def _is_local(self, path: str, target: str) -> bool:
        place = os.path.normpath(self._files / os.path.dirname(path) / target)
        if disk.within(place, [str(self._files)]):
            return os.path.isabs(target)
        top = str(self._store.top)
        folders = [top, self._note.source or top, *self._note.laid.targets]
        return disk.within(place, folders) or disk.within(realpath(place), folders)

    def _copied(self, path: str, target: str) -> Path | None:
        """The input behind a link, if the original is still in place and commands may read it."""
        top, note = self._store.top, self._note
        origin = os.path.relpath(target, top)
        if target != f"{top}/{origin}" or not disk.within(origin, note.snapshot.inputs):
            return None
        real = Path(realpath(target))
        shown = real == top.resolve() / origin or disk.within(str(real), note.laid.targets)
        secret = any(map(is_secret_file, (path, origin, str(real))))
        if not shown or secret or is_litter(origin) or real.is_relative_to(user_home()):
            return None
        readable = real.is_file() and os.access(real, os.R_OK)
        small = readable and real.stat().st_size <= LARGEST_COPY
        return real if small and os.path.lexists(self._files / origin) else None
