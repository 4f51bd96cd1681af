"""Bringing work home: what instances and runs share, and what a merge returns."""

import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from ..core.text import counted, listed, visible
from ..core.work import Merged
from ..engine.briefs import flag
from ..engine.settings import texts
from ..engine.thread import call
from .handle import Single


class Mergeable(Single):
    @property
    def branch(self) -> str | None:
        """The git branch that holds its work, until that is merged or discarded."""
        work = self._state.work
        return work.branch if work else None

    @property
    def check_passed(self) -> bool | None:
        """Whether the check passed after the last change; None if none has run."""
        return self._state.check_passed

    def merge(self, paths: Any = None, *, commit: bool = True) -> "Merge":
        """Bring its changes, or those under `paths`, into your project as one commit.

        With `commit=False` they are merged into your working files, uncommitted work and all.
        """
        commit = flag("commit", commit)
        chosen = None if paths is None else texts("paths", paths)
        return Merge(self, call(self._commands.merge(self.id, chosen, commit, self._origin)))

    def pull_request(self, title: str | None = None, body: str | None = None) -> str:
        """Push its changes alone to a new branch, open a pull request, and return the URL.

        The title and the body come from its outcome unless you give them.
        """
        return call(self._commands.pull_request(self.id, title, body))

    def undo(self) -> Self:
        """Take back its latest merge, or a shared instance's edits."""
        call(self._commands.undo(self.id))
        return self

    def discard(self) -> Self:
        """Reject its work. `restore()` brings it back."""
        call(self._commands.discard(self.id))
        return self

    def restore(self) -> Self:
        """Bring back discarded or cancelled work."""
        call(self._commands.restore(self.id))
        return self


class Merge:
    """What `merge()` did: its `commit` and `files`, to `undo()` or `reload()`."""

    def __init__(self, source: Mergeable, merged: Merged) -> None:
        self._source, self._merged = source, merged
        self.commit, self.files = merged.commit, list(merged.files)
        states = source._record.states(source._family)  # a run's instances leave things too
        self._works = [state.work for state in states if state.work]
        self.out_of_scope = [path for work in self._works for path in work.out_of_scope]
        self.links = [path for work in self._works for path in work.links]

    @property
    def modules(self) -> list[str]:
        """The changed modules that this kernel has already imported."""
        root = self._source.project.path
        changed = {str(root / file) for file in self.files if file.endswith(".py")}
        names = {os.path.basename(file) for file in changed}
        # From the module's own dict, so that no lazy module is woken.
        files = {
            n: getattr(m, "__dict__", {}).get("__file__") for n, m in sys.modules.copy().items()
        }
        return [
            name
            for name, file in files.items()
            if isinstance(file, str) and name != "__main__" and os.path.basename(file) in names
            if os.path.realpath(file) in changed and os.path.exists(file)
        ]

    def reload(self) -> list[str]:
        """Reload `modules`. Names that you took with `from … import` need importing again."""
        modules = self.modules
        for name in modules:
            # Bytecode is trusted by size and whole seconds, which a quick merge can leave the same.
            with suppress(OSError, TypeError):
                Path(getattr(sys.modules[name], "__cached__", "")).unlink()
        importlib.invalidate_caches()
        # sys.modules lists a module after those that it imports, so they are reloaded first.
        for name in modules:
            importlib.reload(sys.modules[name])
        return modules

    def undo(self) -> None:
        """Take this merge back. It refuses rather than destroy later edits."""
        if self.files:
            commands = self._source.project.engine.commands
            call(commands.undo(self._source.id, msgspec.to_builtins(self._merged)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Merge) and other._merged == self._merged

    def __repr__(self) -> str:
        where = f"as commit {self.commit[:8]}" if self.commit else "into your working files"
        text = f"Merged {counted(len(self.files), 'file')} {where}: {listed(self.files)}"
        left = self._left_behind()
        if not self.files:
            text = "Nothing to merge." if left else "Nothing to merge: it changed no files."
        text = "\n".join([text, *left])
        if modules := self.modules:
            text += f"\nAlready imported: {', '.join(modules)}. .reload() loads the new code."
        return visible(text)

    def _left_behind(self) -> list[str]:
        lines, folder = [], self._source.project.engine.folder
        for work in self._works:
            lines += work.left_out.splitlines()
            if work.artifacts and (names := call(folder.unfetched(work))):
                whose = "Its " if work.id == self._source.id else f"p[{work.id!r}]."
                lines.append(f"Artifacts, not merged: {listed(names)}. {whose}fetch() copies them.")
        return lines
