"""The user's folder while a series of changes to it is worked out, and then made all at once."""

import stat
from collections.abc import Collection, Iterator, Sequence

from ...core import ipynb
from ...core.errors import MergeConflict, Overlap, Refused
from ...core.text import listed
from .. import disk
from ..disk import File
from ..versions import refs
from ..versions.git_store import GitStore
from ..versions.objects import TREE, US, Edits, Entry
from ..versions.snapshot import capture
from ..versions.store import Store
from ..versions.stores import Stores
from . import notebooks
from .landing import Landing, Move, Pairs, land
from .receipts import Receipt
from .threeway import three_way


class Destination:
    """With `commit`, changes build on the user's commit. Without, on their files as they are."""

    def __init__(
        self, stores: Stores, store: Store, *, commit: bool, start: str | None = None
    ) -> None:
        self._stores, self._store, self._objects = stores, store, store.objects
        self._exact = stores.plain.objects
        self.git = store if commit and isinstance(store, GitStore) else None
        if isinstance(store, GitStore):
            refs.refuse_if_busy(store)
        self.ref = refs.current(self.git) if self.git else ""
        self._author = refs.author(self.git) if self.git else US
        start = start or (self.git.resolve(self.ref) if self.git else capture(store).version)
        if start is None:
            raise Refused("The current branch has no commit. Switch back, or commit first.")
        self.start = self.version = start
        self._found: dict[str, Entry | None] = {}  # the exact bytes of the files looked at
        self._dirty: set[str] = set()
        self._steps: list[tuple[str, Edits]] = []

    def inspect(self, paths: Collection[str]) -> None:
        """Learn which of these files hold something that `start` does not."""
        store, paths = self._store, set(paths) - self._found.keys()
        expected = self._objects.entries(self.start, paths)
        tracked = [path for path in paths if expected[path]]
        # Read before they are compared, so that an edit in between is noticed on landing.
        self._found |= dict.fromkeys(paths)
        self._found |= {path: self._exact.add(disk.read(store.top, path)) for path in tracked}
        now = store.hash(store.top, tracked, self.start)
        dirty = {path for path in tracked if now[path] != expected[path]}
        if isinstance(store, GitStore):
            dirty -= store.left_out([path for path in dirty if not now[path]])
        dirty |= {p for p in paths if not expected[p] and disk.is_file(disk.status(store.top, p))}
        if self.git and paths:
            staged = self.git.staged(self.git.git, paths)
            dirty |= {path for path in paths if staged.get(path) != expected[path]}
        self._dirty |= dirty

    def take(self, base: str, theirs: str, message: str) -> str | None:
        """Add the changes from `base` to `theirs` to the series. Returns their commit, if any."""
        objects, shown = self._objects, self._store.shown
        edits, conflicts = three_way(objects, base, self.version, theirs)
        paths = {*objects.changes(base, theirs), *edits}
        self.inspect(paths)
        if blocked := sorted(map(shown, {*paths & self._dirty, *self._obstacles(edits)})):
            raise Overlap(f"You have uncommitted work in {listed(blocked)}", blocked)
        if files := [shown(path) for path in conflicts]:
            raise MergeConflict(f"The project has other changes in {listed(files)}", files)
        self._steps.append((self.version, edits))
        if edits:
            self.version = objects.derive(self.version, edits, message, author=self._author)
        return self.version if edits and self.git else None

    def files(self) -> list[Pairs]:
        """The exact bytes before and after each step."""
        now, steps = dict(self._found), []
        for (version, edits), rendered in zip(self._steps, self._rendered(), strict=True):
            pairs = {}
            for path in edits:
                file = rendered.get(path)
                if file and ipynb.is_notebook(path):
                    file = self._with_outputs(self._objects.find(version, path), now[path], file)
                pairs[path] = (now[path], self._exact.add(file))
                now[path] = pairs[path][1]
            steps.append(pairs)
        return steps

    def land(self, steps: Sequence[Pairs], receipts: Sequence[Receipt] = ()) -> None:
        files = {p: (self._found[p], after) for step in steps for p, (_, after) in step.items()}
        staged, move = {}, None
        if self.git and self.version != self.start:
            staged = dict(self._objects.changes(self.start, self.version))
            move = Move(self.ref, self.start, self.version)
        land(self._stores, Landing(self._store.prefix, files, staged, move, list(receipts)))

    def _obstacles(self, edits: Edits) -> Iterator[str]:
        """The user's files that stand where a folder is needed, or in one where a file is."""
        top, find = self._store.top, self._objects.find
        new = [p for p, e in edits.items() if e and not self._objects.entries(self.start, [p])[p]]
        places = {*new, *(f for p in new for f in disk.parents(p) if not find(self.start, f))}
        for path in places:
            found = disk.status(top, path)
            if found and not stat.S_ISDIR(found.st_mode):
                yield path
            elif found and path in edits:
                yield from (
                    inner for inner, _ in disk.walk(top, path) if not find(self.start, inner)
                )
        if self.git and new:
            for path in self.git.staged(self.git.git, places):
                in_way = path in places or any(edits.get(f) for f in disk.parents(path))
                if in_way and ((entry := find(self.start, path)) is None or entry.mode == TREE):
                    yield path

    def _rendered(self) -> list[dict[str, File]]:
        """Each step's files, from as few requests to the store as can be."""
        rounds: list[dict[str, Entry]] = [{}]
        places = []
        for _, edits in self._steps:
            names = {name for path in edits for name in (path, *disk.parents(path))}
            if not names.isdisjoint(rounds[-1]) or None in edits.values():
                rounds.append({})
            rounds[-1] |= {path: entry for path, entry in edits.items() if entry}
            places.append(len(rounds) - 1)
        files = [self._store.render(entries) for entries in rounds]
        pairs = zip(self._steps, places, strict=True)
        return [{p: files[n][p] for p, e in edits.items() if e} for (_, edits), n in pairs]

    def _with_outputs(self, stored: Entry | None, on_disk: Entry | None, new: File) -> File:
        """A notebook keeps what a filter such as nbstripout hides from git."""
        if stored and on_disk and stored.mode != TREE:
            old, mine = self._objects.read(stored.oid), self._exact.read(on_disk.oid)
            if old != mine and (merged := notebooks.merge(old, mine, new.content)) and merged[1]:
                return File(new.mode, merged[0])
        return new
