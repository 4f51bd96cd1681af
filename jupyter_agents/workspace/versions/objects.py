"""Files, folders and commits in git's own format, which both kinds of store use."""

import hashlib
import os
import re
import shutil
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...core.errors import Refused
from ...store.files import write_whole
from ..disk import File

TREE, SUBMODULE = "40000", "160000"
US = "jupyter-agents <jupyter-agents@localhost>"


class Entry(NamedTuple):
    mode: str
    oid: str


class Commit(NamedTuple):
    tree: str
    parent: str | None
    message: str


Edits = Mapping[str, Entry | None]  # None deletes the file
Changes = Mapping[str, tuple[Entry | None, Entry | None]]  # before and after


class Objects:
    """A folder of objects. A version is a commit's id, and None is the empty version.

    Working on trees directly makes a merge cost what it changes, not what the project holds.
    """

    def __init__(
        self,
        folder: Path,
        algorithm: str = "sha1",
        packed: Callable[[Sequence[str]], dict[str, bytes]] = lambda oids: {},
    ) -> None:
        self.folder = folder
        self.absent = "0" * 2 * hashlib.new(algorithm).digest_size
        self._algorithm = algorithm
        self._packed = packed
        self._tree_entry = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(self.absent) // 2), re.S)
        self._tree = lru_cache(4096)(self._read_tree)
        self.commit = lru_cache(1024)(self._read_commit)
        self._folders = lru_cache(16)(self._list_folders)
        self._ahead: dict[str, bytes] = {}

    def path(self, oid: str) -> Path:
        return self.folder / oid[:2] / oid[2:]

    def read_all(self, oids: Iterable[str]) -> dict[str, bytes]:
        found, missing = {}, []
        for oid in set(oids):
            try:
                found[oid] = zlib.decompress(self.path(oid).read_bytes()).partition(b"\0")[2]
            except FileNotFoundError:
                missing.append(oid)
        if missing:
            found |= self._packed(missing)
        if any(oid not in found for oid in missing):
            raise Refused("This work is no longer stored. Start a new instance to redo it.")
        return found

    def read(self, oid: str) -> bytes:
        return self.read_all([oid])[oid]

    def write(self, content: bytes, kind: bytes = b"blob") -> str:
        whole = b"%s %d\0%s" % (kind, len(content), content)
        oid = hashlib.new(self._algorithm, whole).hexdigest()
        path = self.path(oid)
        try:
            os.utime(path)  # a fresh time keeps it from being collected
        except OSError:
            with suppress(FileExistsError):
                path.parent.mkdir(parents=True)
                shutil.copymode(self.folder, path.parent)  # a group may share the repository
            write_whole(path, zlib.compress(whole, 1))
        return oid

    def add(self, file: File | None) -> Entry | None:
        return file and Entry(file.mode, self.write(file.content))

    def file(self, entry: Entry | None) -> File | None:
        return entry and File(entry.mode, self.read(entry.oid))

    def entries(self, version: str | None, paths: Iterable[str]) -> dict[str, Entry | None]:
        """The file at each path, if there is one."""
        found = {path: self.find(version, path) for path in paths}
        return {path: e if e and e.mode != TREE else None for path, e in found.items()}

    def find(self, version: str | None, path: str) -> Entry | None:
        entry = self._top(version)
        for name in path.split("/"):
            entry = self._children(entry).get(name)
        return entry

    def listing(self, version: str | None) -> dict[str, Entry]:
        return {path: new for path, (_, new) in self.changes(None, version).items() if new}

    def folders(self, version: str) -> Sequence[str]:
        return self._folders(self.commit(version).tree)

    def changes(self, old: str | None, new: str | None) -> Changes:
        changes = {}
        level = [("", self._top(old), self._top(new))]
        while level:
            ahead = [e.oid for _, *pair in level for e in pair if e] if len(level) > 4 else []
            self._ahead = self.read_all(ahead)  # one request for all, if they are packed
            deeper = []
            for folder, *pair in level:
                before, after = map(self._children, pair)
                for name in {name for name, _ in before.items() ^ after.items()}:
                    sides = before.get(name), after.get(name)
                    a, b = (e if e and e.mode != TREE else None for e in sides)
                    if a != b:
                        changes[folder + name] = (a, b)
                    a, b = (e if e and e.mode == TREE else None for e in sides)
                    if a != b:
                        deeper.append((f"{folder}{name}/", a, b))
            level = deeper
        return dict(sorted(changes.items()))

    def derive(
        self,
        version: str | None,
        edits: Edits,
        message: str = "",
        *,
        parent: str | None = None,
        author: str = US,
    ) -> str:
        """A commit of `version` with the edits made, on top of it or of `parent`."""
        tree = self._edit(self._top(version), edits)
        lines = [f"tree {tree.oid if tree else self.write(b'', b'tree')}"]
        if parent := parent or version:
            lines.append(f"parent {parent}")
        signed = f"{author} {int(time.time())} {time.strftime('%z')}"
        lines += [f"author {signed}", f"committer {signed}", "", message.replace("\0", "").strip()]
        return self.write("\n".join([*lines, ""]).encode(errors="replace"), b"commit")

    def mark(self, version: str | None, needed: set[str]) -> None:
        """Add to `needed` every object of a version and of those before it."""
        while version and version not in needed:
            needed.add(version)
            entries = [Entry(TREE, self.commit(version).tree)]
            for entry in entries:
                if entry.oid not in needed:
                    needed.add(entry.oid)
                    entries.extend(self._children(entry).values())
            version = self.commit(version).parent

    def _edit(self, tree: Entry | None, edits: Edits) -> Entry | None:
        children = dict(self._children(tree))
        below: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = entry
            elif entry:
                children[name] = entry
            elif name in children and children[name].mode != TREE:
                del children[name]
        for name, inner in below.items():
            if folder := self._edit(children.get(name), inner):
                children[name] = folder
            elif name in children and children[name].mode == TREE:
                del children[name]
        named = [(os.fsencode(name), entry) for name, entry in children.items()]
        named.sort(key=lambda item: item[0] + b"/" * (item[1].mode == TREE))
        rows = [b"%s %s\0%s" % (e.mode.encode(), name, bytes.fromhex(e.oid)) for name, e in named]
        return Entry(TREE, self.write(b"".join(rows), b"tree")) if rows else None

    def _top(self, version: str | None) -> Entry | None:
        return Entry(TREE, self.commit(version).tree) if version else None

    def _children(self, entry: Entry | None) -> Mapping[str, Entry]:
        return self._tree(entry.oid) if entry and entry.mode == TREE else {}

    def _list_folders(self, tree: str) -> Sequence[str]:
        folders, level = [], [("", tree)]
        while level:
            folders += [path for path, _ in level]
            contents = self.read_all(oid for _, oid in level)
            # Trees that are read only for this are not worth parsing whole.
            level = [
                (f"{path}{os.fsdecode(name)}/", raw.hex())
                for path, oid in level
                if b"40000 " in contents[oid]
                for mode, name, raw in self._tree_entry.findall(contents[oid])
                if mode == b"40000"
            ]
        return folders

    def _read_tree(self, oid: str) -> Mapping[str, Entry]:
        rows = self._tree_entry.findall(self._ahead.get(oid) or self.read(oid))
        return {
            os.fsdecode(name): Entry(mode.decode().lstrip("0"), raw.hex())
            for mode, name, raw in rows
        }

    def _read_commit(self, oid: str) -> Commit:
        head, _, message = self.read(oid).decode(errors="replace").partition("\n\n")
        tree, second = head.split("\n")[:2]
        parent = second.removeprefix("parent ") if second.startswith("parent ") else None
        return Commit(tree.removeprefix("tree "), parent, message)
