"""Reading and writing files at paths that have been checked.

A command can swap a folder for a link between the check and the use. So a checked path has no
link in it, and is opened one part at a time without following any.
"""

import errno
import os
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...core.errors import ToolError
from .. import disk
from ..base import Location
from .paths import below

MAX_BYTES = 100_000_000
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # a FIFO would wait for a writer
_replacing = threading.Lock()  # shared instances can edit one file at the same moment


def read(root: str, location: Location) -> bytes | None:
    try:
        with open_file(root, location) as file:
            return _whole(file, location)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _failure("read", location, error) from None


def write(root: str, location: Location, content: bytes, replacing: bytes | None) -> None:
    with _replacing:
        if read(root, location) != replacing:
            raise ToolError(
                f"{location.path} changed while this edit waited, so nothing was written. "
                "Read it again and redo the edit."
            )
        try:
            old = disk.status(Path(root), location.path)
            if old and not old.st_mode & 0o222:
                raise ToolError(f"{location.path} is marked read-only, so nothing was written.")
            mode = disk.EXECUTABLE if old and old.st_mode & stat.S_IXUSR else disk.PLAIN
            disk.write(Path(root), location.path, disk.File(mode, content))
        except OSError as error:
            raise _failure("write", location, error) from None


def open_file(root: str, location: Location) -> BinaryIO:
    parent, name = os.path.split(location.real)
    folder = open_folder(root, parent)
    try:
        descriptor = os.open(name or ".", _FILE, dir_fd=folder)
    finally:
        os.close(folder)
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode):
        return open(descriptor, "rb", buffering=0)
    os.close(descriptor)
    if stat.S_ISDIR(mode):
        raise ToolError(f"{location.path} is a folder. See what it holds with list_files.")
    raise ToolError(f"{location.path} is a pipe or a device, not a file.")


@contextmanager
def entries(root: str, real: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    folder = open_folder(root, real)
    try:
        listed = os.open(".", os.O_RDONLY, dir_fd=folder)
    finally:
        os.close(folder)
    try:
        with os.scandir(listed) as found:
            yield found
    finally:
        os.close(listed)


def open_folder(root: str, real: str) -> int:
    """A descriptor of the folder. No instance can move `root`, so the walk may start there."""
    inside = below(real, root)
    folder = os.open(root if inside else "/", _FOLDER)
    for part in (inside or real).split("/"):
        if part not in ("", "."):
            try:
                child = os.open(part, _FOLDER, dir_fd=folder)
            finally:
                os.close(folder)
            folder = child
    return folder


def unfold(root: str, name: str, inputs: Sequence[str]) -> None:
    """Turn each linked folder on the way to a new file into a real folder of links."""
    for end in (at for at, character in enumerate(name) if character == "/"):
        if not any(below(name[:end], linked) for linked in inputs):
            continue
        parent, part = os.path.split(f"{root}/{name[:end]}")
        with suppress(OSError):  # it is no link, or the write will say what is wrong
            folder = open_folder(root, parent)
            try:
                _unfold(folder, parent, part)
            finally:
                os.close(folder)


def _unfold(folder: int, parent: str, part: str) -> None:
    target = os.path.join(parent, os.readlink(part, dir_fd=folder))
    children = os.listdir(target)
    os.unlink(part, dir_fd=folder)
    os.mkdir(part, dir_fd=folder)
    made = os.open(part, _FOLDER, dir_fd=folder)
    try:
        for child in children:
            os.symlink(os.path.join(target, child), child, dir_fd=made)
    finally:
        os.close(made)


def _whole(file: BinaryIO, location: Location) -> bytes:
    size = os.fstat(file.fileno()).st_size
    if size > MAX_BYTES:
        raise ToolError(
            f"{location.path} has {size // 10**6:,} MB, and the limit is {MAX_BYTES // 10**6} MB. "
            "Look into it with search_files, or with a command such as head."
        )
    return file.read()


def _failure(verb: str, location: Location, error: OSError) -> ToolError:
    causes = {
        errno.ELOOP: "it is a link that loops or has just changed",
        errno.ENOTDIR: "a part of the path is not a folder",
        errno.ENXIO: "it is a socket, not a file",
    }
    return ToolError(
        f"Cannot {verb} {location.path}: {causes.get(error.errno or 0, error.strerror)}."
    )
