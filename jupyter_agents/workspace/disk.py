"""Reading and writing files below a folder without ever following a link."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"
TEMPORARY = ".jupyter-agents.tmp"


class File(NamedTuple):
    mode: str  # as git spells it
    content: bytes


def within(path: str, folders: Iterable[str]) -> bool:
    """Whether a path is one of `folders` or lies in one. The empty name is the top."""
    return any(not f or path == f or path.startswith(f + "/") for f in folders)


def parents(path: str) -> Iterator[str]:
    """The folders around a path, innermost first, without the top."""
    while path := path.rpartition("/")[0]:
        yield path


@contextmanager
def _folder_of(root: Path, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
    *folders, name = path.split("/")
    handle = os.open(root, os.O_DIRECTORY)
    try:
        for folder in folders:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=handle)
            outer, handle = handle, os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=handle)
            os.close(outer)
        yield handle, name
    except OSError as error:
        if error.errno == errno.ELOOP:  # how some systems refuse a link
            raise NotADirectoryError(errno.ENOTDIR, error.strerror, path) from None
        raise
    finally:
        os.close(handle)


def status(root: Path, path: str) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError), _folder_of(root, path) as (folder, name):
        return os.lstat(name, dir_fd=folder)
    return None


def is_file(found: os.stat_result | None) -> bool:
    """Whether it is something that a version can hold: a regular file or a link."""
    return found is not None and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode))


def read(root: Path, path: str) -> File | None:
    found = status(root, path)
    if found is None or not is_file(found):
        return None
    with _folder_of(root, path) as (folder, name):
        if stat.S_ISLNK(found.st_mode):
            return File(LINK, os.fsencode(os.readlink(name, dir_fd=folder)))
        with open(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as stream:
            return File(EXECUTABLE if found.st_mode & stat.S_IXUSR else PLAIN, stream.read())


def write(root: Path, path: str, file: File) -> None:
    """Replace a file in one step. It keeps its permissions, but for the right to run it."""
    old = status(root, path)
    with _folder_of(root, path, create=True) as (folder, name):
        with suppress(FileNotFoundError):
            os.unlink(TEMPORARY, dir_fd=folder)
        if file.mode == LINK:
            os.symlink(file.content, TEMPORARY, dir_fd=folder)
        else:
            runs = 0o111 if file.mode == EXECUTABLE else 0
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(TEMPORARY, flags, 0o666 | runs, dir_fd=folder), "wb") as stream:
                if old and stat.S_ISREG(old.st_mode):
                    os.fchmod(stream.fileno(), old.st_mode & 0o666 | runs & old.st_mode >> 2)
                stream.write(file.content)
        if old and stat.S_ISDIR(old.st_mode):
            for empty, _, _ in os.walk(root / path, topdown=False):
                os.rmdir(empty)
        os.replace(TEMPORARY, name, src_dir_fd=folder, dst_dir_fd=folder)


def make_folder(root: Path, path: str) -> None:
    if path:
        with _folder_of(root, f"{path}/", create=True):
            pass


def remove(root: Path, path: str) -> None:
    """Delete a file, and the folders that this leaves empty."""
    if not is_file(status(root, path)):
        return
    with _folder_of(root, path) as (folder, name):
        os.unlink(name, dir_fd=folder)
    with suppress(OSError):
        for parent in parents(path):
            if root / parent == Path.cwd():
                break
            with _folder_of(root, parent) as (folder, name):
                os.rmdir(name, dir_fd=folder)


def move(source: Path, path: str, target: Path) -> None:
    """Move a file to the same path below another folder."""
    target.mkdir(parents=True, exist_ok=True)
    with (
        _folder_of(source, path) as (here, name),
        _folder_of(target, path, create=True) as (there, _),
    ):
        os.replace(name, name, src_dir_fd=here, dst_dir_fd=there)


def walk(
    root: Path, start: str = "", enter: Callable[[str], bool] = lambda path: True
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything below `start` but the folders entered, nearest first."""
    folders = [start]
    for folder in folders:
        try:
            entries = list(os.scandir(root / folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.is_dir(follow_symlinks=False) and enter(path):
                folders.append(path)
            else:
                yield path, entry


def erase(path: Path) -> None:
    """Delete a file or a whole folder of ours. Of a link, only the link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (PermissionError, FileNotFoundError):  # it is read-only, or another erases it too
        with suppress(FileNotFoundError):
            path.chmod(0o700)
            for inner in path.iterdir():
                erase(inner)
            path.rmdir()


def size(folder: Path) -> int:
    total = 0
    for _, entry in walk(folder):
        with suppress(FileNotFoundError):
            total += entry.stat(follow_symlinks=False).st_size
    return total
