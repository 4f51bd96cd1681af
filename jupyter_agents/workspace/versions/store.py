"""What workspaces and merges need from a place that keeps versions."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from .. import disk
from ..disk import File
from .objects import Edits, Entry, Objects


class Site(Struct, frozen=True):
    """A folder that holds a version, and the index that tells which files were touched since."""

    files: Path
    index: Path


class Survey(NamedTuple):
    """How the user's folder differs from `version`."""

    version: str | None
    changed: Sequence[str]  # may have been edited, added or deleted
    foreign: Sequence[str]  # ignored files and folders, and other repositories
    folders: Sequence[str]  # those that `version` may lack, and no more than the outermost


class Store(ABC):
    """Its paths start at `top`, which is above the project if that is part of a repository."""

    kind: str

    def __init__(self, objects: Objects, top: Path, prefix: str) -> None:
        self.objects = objects
        self.top = top
        self.prefix = prefix  # the project's folder: empty, or with a slash at its end

    def shown(self, path: str) -> str:
        """The path as seen from the project."""
        shared = next((p + "/" for p in disk.parents(self.prefix) if disk.within(path, [p])), "")
        return "../" * self.prefix.removeprefix(shared).count("/") + path.removeprefix(shared)

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def hash(self, folder: Path, paths: Collection[str], like: str | None) -> Edits:
        """Store the files at `paths`, with line ends as in the version `like`."""

    @abstractmethod
    def render(self, entries: Mapping[str, Entry]) -> dict[str, File]:
        """The entries as they would be in the user's folder."""

    @abstractmethod
    def reset(self, site: Site, version: str, only: Sequence[str] = ("",)) -> None:
        """Make an empty or stripped site hold `version`, or `only` some folders of it."""

    @abstractmethod
    def strip(self, site: Site) -> None:
        """Delete all that the index does not know, so that `reset` leaves nothing over."""

    @abstractmethod
    def complete(self, site: Site, version: str, present: Sequence[str]) -> None:
        """Add what `reset` left out."""

    @abstractmethod
    def put(self, site: Site, edits: Edits) -> None: ...

    @abstractmethod
    def touched(self, site: Site, version: str) -> set[str]:
        """The paths that may differ from `version`, ignored ones too."""

    @abstractmethod
    def ignored(self, folder: Path, paths: Collection[str]) -> set[str]: ...


def climbs_out(top: Path, path: str) -> bool:
    """Whether this is a relative link out of the folder, which would break in a copy."""
    target = os.readlink(top / path) if os.path.islink(top / path) else ""
    return os.path.normpath(os.path.join(os.path.dirname(path), target)).split("/")[0] == ".."


def sweep(folder: Path, keep: Collection[str]) -> None:
    """Delete all but the files in `keep`."""
    folders = {
        p for parent in {f.rpartition("/")[0] for f in keep} for p in disk.parents(parent + "/")
    }
    for path, entry in disk.walk(folder, enter=folders.__contains__):
        if entry.is_dir(follow_symlinks=False) or path not in keep:
            disk.erase(Path(entry))
