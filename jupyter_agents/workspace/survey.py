"""The state of every file in a project, to tell later whether any has changed."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from ..core import ipynb
from ..core.text import encodable
from .litter import is_environment, is_litter

MAX_FILES = 300_000
MAX_HASHED_BYTES = 64 * 2**20  # smallest files first; the rest count by size and time


class Stamp(msgspec.Struct, frozen=True, array_like=True):
    size: int
    modified: int
    touched: int
    digest: str | None = None

    def same(self, other: "Stamp") -> bool:
        """Without reading it. A file with a digest must not have been touched at all."""
        times = self.touched == other.touched or self.digest is None
        return times and (self.size, self.modified) == (other.size, other.modified)


UNSTEADY = Stamp(-1, 0, 0)


class Unknowable(Exception):
    """There are too many files to tell, or what they were is not on record."""


def digest(path: Path) -> str | None:
    """Of a regular file's content; None if there is none."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    return None


def sources_digest(notebook: Path) -> str | None:
    """Of what was written in a notebook's cells, whatever they printed."""
    with suppress(OSError):
        if parsed := ipynb.parse(notebook.read_bytes()):
            sources = [encodable(text) for text in map(ipynb.source, parsed["cells"]) if text]
            return hashlib.sha256(msgspec.json.encode(sources)).hexdigest()[:24]
    return None


def stamps(root: Path, skip: Path) -> dict[str, Stamp]:
    found = {}
    for path, status in _walk(root, skip):
        found[path] = Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if len(found) > MAX_FILES:
            raise Unknowable
    return found


def survey(root: Path, skip: Path, as_of: int, earlier: Mapping[str, Stamp]) -> dict[str, Stamp]:
    """Stamps with digests. A file that changed after `as_of` will never count as the same."""
    found, budget = stamps(root, skip), MAX_HASHED_BYTES
    for path, stamp in sorted(found.items(), key=lambda item: item[1].size):
        budget -= stamp.size
        if stamp.touched > as_of:
            found[path] = UNSTEADY
        elif (old := earlier.get(path)) and old.digest and old.same(stamp):
            found[path] = old
        elif budget >= 0:
            found[path] = msgspec.structs.replace(stamp, digest=digest(root / path))
    return found


def _walk(root: Path, skip: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Through links too, since data folders often are; but not into environments."""
    seen = {(status.st_dev, status.st_ino) for status in (root.stat(), skip.stat())}
    folders = [""]
    while folders:
        folder = folders.pop()
        with suppress(OSError):
            entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
            if folder and is_environment(root / folder):
                continue
            for entry in (entry for entry in entries if not is_litter(entry.name)):
                with suppress(OSError):
                    status = entry.stat()
                    path = folder + encodable(entry.name)
                    if stat.S_ISREG(status.st_mode):
                        yield path, status
                    elif entry.is_dir() and (place := (status.st_dev, status.st_ino)) not in seen:
                        seen.add(place)
                        folders.append(f"{path}/")
