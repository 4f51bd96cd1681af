"""Versions kept in the user's repository."""

import io
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...core.secrets import is_secret_file
from .. import disk
from ..disk import File
from .git import Git, joined, split
from .objects import SUBMODULE, Edits, Entry, Objects
from .store import Site, Store, Survey, climbs_out, sweep

_INDEX = ("ls-files", "-z", "-v", "--stage")
# How its rows begin.
_SUBMODULES, _LINKS = f". {SUBMODULE}", f". {disk.LINK}"
_UNWATCHED = "[Sa-z] 1[02]"  # --skip-worktree and --assume-unchanged


def _paths(index: bytes, start: str) -> list[str]:
    rows = re.findall(rb"\x00%s[^\t]+\t([^\0]+)" % start.encode(), b"\0" + index)
    return list(map(os.fsdecode, rows))


class GitStore(Store):
    kind = "git"

    def __init__(self, root: Path, home: Path) -> None:
        asked = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix")
        answer = Git(root).text("rev-parse", *asked, "--show-object-format")
        top, git_dir, common, prefix, algorithm = answer.split("\n")
        self.git = Git(Path(top))
        self.git_dir = Path(git_dir)
        self.common = (root / common).resolve()
        self._home = home
        self._filters = self.git.filters()
        objects = Objects(self.common / "objects", algorithm, self._read_packed)
        super().__init__(objects, Path(top), prefix)

    def resolve(self, name: str) -> str | None:
        return self.git.text("rev-parse", "-q", "--verify", f"{name}^{{commit}}", ok=(0, 1)) or None

    def survey(self) -> Survey:
        self._filters = self.git.filters()
        options = ("-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=all")
        found, index, others = self.git.together(
            ("status", "--porcelain=v2", "-uall", "--ignored=matching", *options),
            _INDEX,
            ("ls-files", "-zo", "--directory", "--exclude-standard"),  # it has the empty folders
        )
        head, *lines = split(found)
        changed, foreign = list(self._overlooked(index)), _paths(index, _SUBMODULES)
        for line in lines:
            if line[0] != "#":
                path = line.split(" ", {"1": 8, "u": 10}.get(line[0], 1))[-1]
                is_foreign = line[0] == "!" or path.endswith("/")
                (foreign if is_foreign else changed).append(path.rstrip("/"))
        folders = [path[:-1] for path in split(others) if path.endswith("/")]
        return Survey(head.removeprefix("# branch.oid "), changed, foreign, folders)

    def hash(self, folder: Path, paths: Collection[str], like: str | None) -> Edits:
        edits: dict[str, Entry | None] = dict.fromkeys(paths)
        if present := [path for path in paths if disk.is_file(disk.status(folder, path))]:
            with self._scratch() as scratch:
                git = self._at(Site(folder, scratch / "index"), storing=True)
                self.stage(git, {p: e for p, e in self.objects.entries(like, present).items() if e})
                git("update-index", "--add", "--remove", "-z", "--stdin", input=joined(present))
                edits |= self.staged(git)
        return edits

    def render(self, entries: Mapping[str, Entry]) -> dict[str, File]:
        if not entries:
            return {}
        with self._scratch() as scratch:
            git = self._at(Site(self.top, scratch / "index"))
            self.stage(git, entries)
            git("checkout-index", "--all", f"--prefix={scratch}/files/")
            return {path: file for path in entries if (file := disk.read(scratch / "files", path))}

    def reset(self, site: Site, version: str, only: Sequence[str] = ("",)) -> None:
        git = self._at(site)
        if "" in only:
            git("read-tree", "--reset", "-u", version)
            return
        git("read-tree", version)
        paths = set(split(git("ls-files", "-z")))
        wanted = set(split(git("--literal-pathspecs", "ls-files", "-z", "--", *only)))
        git("update-index", "--skip-worktree", "-z", "--stdin", input=joined(paths - wanted))
        self._check_out(git, wanted)

    def strip(self, site: Site) -> None:
        git = self._at(site, storing=True)
        sweep(site.files, set(split(git("ls-files", "-z"))))
        # Git reads again each file that is as new as its index. Now, nobody is waiting for that.
        git("update-index", "-q", "--ignore-submodules", "--refresh", ok=(0, 1))

    def complete(self, site: Site, version: str, present: Sequence[str]) -> None:
        git = self._at(site)
        there = set(split(git("--literal-pathspecs", "ls-files", "-z", "--", *present)))
        rest = set(split(git("ls-files", "-z"))) - there
        git("update-index", "--no-skip-worktree", "-z", "--stdin", input=joined(rest))
        self._check_out(git, rest)

    def put(self, site: Site, edits: Edits) -> None:
        edits = {p: e for p, e in edits.items() if not e or e.mode != SUBMODULE}
        for path in (path for path, entry in edits.items() if not entry):
            disk.remove(site.files, path)
        git = self._at(site)
        self.stage(git, edits)
        self._check_out(git, [path for path, entry in edits.items() if entry])

    def touched(self, site: Site, version: str) -> set[str]:
        # Neither command enters another repository, whose configuration could run code.
        git = self._at(site, storing=True)
        options = ("-z", "--name-only", "--no-renames", "--ignore-submodules=all")
        commands = ("diff-index", *options, version, "--"), ("ls-files", "-z", "-o"), _INDEX
        changed, new, index = git.together(*commands)
        return {path.rstrip("/") for path in split(changed + new)} | {*_paths(index, _SUBMODULES)}

    def ignored(self, folder: Path, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()
        git = self._at(Site(folder, self._home / "no index"))
        asked = joined(f"./{path}" for path in paths)
        found = git("check-ignore", "--no-index", "-z", "--stdin", input=asked, ok=(0, 1))
        return {path.removeprefix("./") for path in split(found)}

    def stage(self, git: Git, edits: Edits) -> None:
        gone = Entry("0", self.objects.absent)
        rows = sorted((entry or gone, path) for path, entry in edits.items())
        if rows:
            listed = joined(f"{entry.mode} {entry.oid}\t{path}" for entry, path in rows)
            git("update-index", "-z", "--index-info", input=listed)

    def stage_in(self, site: Site, edits: Edits) -> None:
        self.stage(self._at(site, storing=True), edits)

    def staged(self, git: Git, paths: Collection[str] = ()) -> dict[str, Entry]:
        """An index's entries: at least those at or below `paths`."""
        few = paths if len(paths) <= 200 else ()
        rows = split(git("--literal-pathspecs", "ls-files", "-z", "--stage", "--", *few))
        pairs = (row.split("\t", 1) for row in rows)
        return {path: Entry(*fields.split()[:2]) for fields, path in pairs}

    def left_out(self, paths: Collection[str]) -> set[str]:
        """Those of the paths that the user's sparse checkout keeps off the disk."""
        rows = split(self.git("ls-files", "-z", "-t")) if paths else []
        return {row[2:] for row in rows if row[0] == "S"}.intersection(paths)

    def _overlooked(self, index: bytes) -> Iterator[str]:
        """Files that `git status` passes over, and that a checkout may not give as they are."""
        yield from (path for path in _paths(index, _LINKS) if climbs_out(self.top, path))
        # People hide a committed template this way once it holds their real keys.
        for path in _paths(index, _UNWATCHED):
            if os.path.lexists(f"{self.top}/{path}") and not is_secret_file(path):
                yield path

    def _check_out(self, git: Git, paths: Collection[str]) -> None:
        git("checkout-index", "--force", "-u", "-z", "--stdin", input=joined(sorted(paths)))

    def _at(self, site: Site, *, storing: bool = False) -> Git:
        # To store a file, git-lfs must see it where it is. It runs nothing from a work tree.
        settings = [
            f"{key}={command}"
            for key, command in self._filters.items()
            if not (storing and key.startswith("filter.lfs."))
        ]
        return self.git.at(site, self.git_dir, settings)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        (self._home / "tmp").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._home / "tmp") as folder:
            yield Path(folder)

    def _read_packed(self, oids: Sequence[str]) -> dict[str, bytes]:
        stream = io.BytesIO(self.git("cat-file", "--batch", input="\n".join([*oids, ""]).encode()))
        found = {}
        for oid in oids:
            if (size := stream.readline().split()[-1]).isdigit():
                found[oid] = stream.read(int(size))
                stream.read(1)
        return found
