"""Carrying files from one folder to another, a bounded number of bytes at a time."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from ...core.errors import Error
from .. import disk
from ..access import files
from ..base import Location

PARCEL_BYTES = 4 * 2**20


class Piece(NamedTuple):
    path: str
    mode: str | None  # None if the file is gone
    content: bytes = b""
    continues: bool = False  # it is more of the piece before it


class Parcel(Struct, frozen=True):
    pieces: Sequence[Piece]
    last: bool


def pack(top: Path, paths: Iterable[str], relink: Callable[[str], str] = str) -> Iterator[Parcel]:
    """`relink` gives where a link should lead on the other side."""
    pieces, size = list[Piece](), 0
    for path in paths:
        for piece in _pieces(top, path, relink):
            if size >= PARCEL_BYTES:
                yield Parcel(pieces, last=False)
                pieces, size = [], 0
            pieces.append(piece)
            size += len(path) + len(piece.content)
    yield Parcel(pieces, last=True)


def _pieces(top: Path, path: str, relink: Callable[[str], str]) -> Iterator[Piece]:
    found = disk.status(top, path)
    if not found or not disk.is_file(found):
        yield Piece(path, None)
    elif stat.S_ISLNK(found.st_mode):
        yield Piece(path, disk.LINK, os.fsencode(relink(os.readlink(top / path))))
    else:
        mode = disk.EXECUTABLE if found.st_mode & stat.S_IXUSR else disk.PLAIN
        where = Location(path, f"{top}/{path}")
        # One that has just vanished or cannot be read goes when it next changes.
        with suppress(FileNotFoundError, PermissionError), files.open_file(str(top), where) as file:
            for start in range(0, found.st_size or 1, PARCEL_BYTES):
                content = file.read(min(PARCEL_BYTES, found.st_size - start))
                yield Piece(path, mode, content, continues=start > 0)


class Delivery:
    """Collects parcels in a folder of its own, so that one cut short changes nothing.

    It takes the sender's word for nothing: no path leaves a folder, and no link is followed.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.written: dict[str, str] = {}  # each file's mode
        self.removed: list[str] = []
        disk.erase(folder)
        folder.mkdir(parents=True)

    def add(self, parcel: Parcel) -> None:
        for path, mode, content, continues in parcel.pieces:
            parts = set(path.casefold().split("/"))
            if "\0" in path or parts & {"", ".", "..", ".git", disk.TEMPORARY}:
                raise Error(f"{path!r} is not a path in the workspace.")
            if mode is None:
                self.removed.append(path)
            elif not continues:
                disk.write(self.folder, path, disk.File(mode, content))
                self.written[path] = mode
            elif self.written.get(path) in (disk.PLAIN, disk.EXECUTABLE):
                flags = os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW
                with open(os.open(self.folder / path, flags), "ab") as file:
                    file.write(content)
            else:
                raise Error(f"A part of {path!r} came without its start.")

    def land(self, top: Path, inputs: Sequence[str] = ()) -> None:
        """Put it all in place. A new file in one of the linked `inputs` goes beside the links."""
        for path in self.removed:
            disk.remove(top, path)
        for path in self.written:
            files.unfold(str(top), path, inputs)
            if (found := disk.status(top, path)) and stat.S_ISDIR(found.st_mode):
                disk.erase(top / path)
            disk.move(self.folder, path, top)
        disk.erase(self.folder)
