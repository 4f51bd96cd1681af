"""What one checkout's commands need in its scratch folder, and what they may see."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.secrets import is_fixture
from . import users_git
from .layer import Layer, editable_sources
from .settings import Settings, furnish
from .view import View, sockets

if TYPE_CHECKING:
    from ..checkout import Checkout


class Setup:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.root, self._project = checkout.root.resolve(), checkout.project.resolve()
        self.scratch = checkout.scratch.resolve()
        self._temp, self.home = self.scratch / "tmp", self.scratch / "home"
        self._temp.mkdir(parents=True, exist_ok=True)
        furnish(self.home)
        self.settings = Settings(self._project, self.scratch / "settings", self._temp)
        self.layer = Layer(self._project, self.root, self.scratch)
        self.layer.create()

    def view(self, readable: Sequence[Path], writable: Sequence[Path]) -> View:
        checkout = self._checkout
        view = View(self.root, self._temp, copies=self.settings.without_logins())
        view.hide_the_private([*checkout.readable, *self.settings.readable])
        view.add("hidden", checkout.hidden)
        view.add("read", [checkout.project, checkout.root, checkout.scratch, *readable])
        view.add("write", [self._temp, self.home, self.layer.writable, *writable])
        # Only the file tools, which ask first, may change the project's own folder.
        if checkout.writable and self.root != self._project:
            view.add("write", [self.root])
            # A command may have put a link in the place of one, to have its target shown.
            frozen = (self.root / os.path.relpath(path, checkout.root) for path in checkout.frozen)
            view.add("read", [path for path in frozen if path.resolve() == path])
        self._hide_secrets(view)
        view.add("hidden", [path for path in sockets() if view.around(path) == "read"])
        return view

    def _hide_secrets(self, view: View) -> None:
        top, inputs = self.settings.top, {path.resolve() for path in self._checkout.readable}
        folders = inputs if self.root == self._project else inputs - {self.root, *self.root.parents}
        found = view.secrets_in([self._project, top, *folders, *editable_sources()])
        if self._project == Path.home().resolve():
            found += (path for path in self._project.glob(".*") if path not in view.entries)
        hidden = {path for path in found if path.resolve() not in inputs}

        names = [str(path.relative_to(top)) for path in hidden if top in path.parents]
        committed = users_git.tracked(top, names) if self.settings.git_folder else []
        fixtures = set(filter(is_fixture, committed))
        view.add("hidden", hidden - {top / name for name in fixtures})
        view.copies |= self.settings.out_of_diffs(set(names) - fixtures)
        if committed := [name for name in committed if name not in fixtures]:
            self._hide_committed(view, committed)

    def _hide_committed(self, view: View, names: list[str]) -> None:
        """A workspace has its own copy of each."""
        top, given = self.settings.top, self._checkout.git_env
        own_top = (self.root / os.path.relpath(top, self._project)).resolve()
        view.add("hidden", [path for name in names if (path := own_top / name).resolve() == path])
        named = given.get("GIT_INDEX_FILE") or users_git.git(
            top, "rev-parse", "--git-path", "index"
        )
        if (index := top / named).is_file():
            copy = view.copies[index.resolve()] = self.scratch / "settings" / "index"
            users_git.copy_index(top, index, copy, skipping=names)
