"""What one checkout's commands need in its scratch folder, and what they may see."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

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
        self.settings = Settings(self._project, self.scratch / "settings")
        self.layer = Layer(self._project, self.root, self.scratch)
        self.layer.create()

    def view(self, readable: Sequence[Path], writable: Sequence[Path]) -> View:
        checkout = self._checkout
        view = View(self.root, self._temp, copies=self.settings.without_logins())
        view.hide_the_private([*checkout.readable, *self.settings.readable])
        view.add("read", [checkout.project, checkout.root, checkout.scratch, *readable])
        view.add("write", [self._temp, self.home, self.layer.writable, *writable])
        # Only the file tools, which ask first, may change the project's own folder.
        if checkout.writable and self.root != self._project:
            view.add("write", [self.root])
            # A command may have put a link in the place of one, to have its target shown.
            frozen = (self.root / os.path.relpath(path, checkout.root) for path in checkout.frozen)
            view.add("read", [path for path in frozen if path.resolve() == path])
        view.add("hidden", self._secrets(view))
        view.add("hidden", [path for path in sockets() if view.around(path) == "read"])
        return view

    def _secrets(self, view: View) -> list[Path]:
        """Git shows a committed secret anyway, and `git diff` fails if the file is hidden."""
        in_place = self.root == self._project
        inputs = {path.resolve() for path in self._checkout.readable}
        folders = inputs if in_place else inputs - {self.root, *self.root.parents}
        found = view.secrets_in([self._project, self.settings.top, *folders, *editable_sources()])
        if self._project == Path.home().resolve():
            found += (path for path in self._project.glob(".*") if path not in view.entries)
        shown = self.settings.tracked(found) if in_place else set()
        return [path for path in found if path not in shown and path.resolve() not in inputs]
