"""Used workspaces, kept because resetting one is far quicker than writing a new one."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...core.errors import Error
from .. import disk
from ..versions.store import Site, Store

MOST_SPARES = 32


class Spares:
    def __init__(self, home: Path, store: Store) -> None:
        self._store = store
        self._folder = home / "spare" / store.kind
        self._limbo = home / "tmp"

    def give(self, site: Site, *, whole: bool) -> None:
        """Take a site's files away. Only a `whole` one is worth keeping."""
        spare = self._new_place()
        spare.mkdir()
        site.files.rename(spare / "files")
        self._folder.mkdir(parents=True, exist_ok=True)
        if whole and site.index.exists() and self._has_room():
            with suppress(Error, OSError):  # one that cannot be stripped is not kept
                shutil.move(site.index, spare / "index")
                self._store.strip(Site(spare / "files", spare / "index"))
                if self._has_room():  # others may have been given meanwhile
                    spare.rename(self._folder / spare.name)
        disk.erase(spare)

    def take(self, site: Site) -> None:
        """Move a spare's files, if there is one, into an empty site."""
        mine = self._new_place()
        for spare in self._folder.glob("*"):
            with suppress(FileNotFoundError):  # another took it first
                spare.rename(mine)
                for entry in (mine / "files").iterdir():
                    entry.rename(site.files / entry.name)
                shutil.move(mine / "index", site.index)
                disk.erase(mine)
                return

    def _has_room(self) -> bool:
        return len(os.listdir(self._folder)) < MOST_SPARES

    def _new_place(self) -> Path:
        self._limbo.mkdir(exist_ok=True)
        return self._limbo / os.urandom(8).hex()
