"""Where a model's path really leads, and whether it may write there."""

import os

from ...core.errors import ToolError
from ...core.secrets import is_secret_file
from .. import disk
from ..base import Location
from ..checkout import Checkout

_SYSTEM = ("/dev", "/proc", "/sys")
_MAX_PATH = 4096


def below(path: str, folder: str) -> str | None:
    """A normal path relative to a folder, or None if it is not in it."""
    if path == folder:
        return "."
    prefix = folder.rstrip("/") + "/"
    return path[len(prefix) :] if path.startswith(prefix) else None


def is_guarded(path: str) -> bool:
    """Whether reading the path needs consent. Git's config can hold a login."""
    return is_secret_file(path) or _in_git(path)


def _in_git(path: str) -> bool:
    return "/.git/" in f"/{path.casefold()}/"


class Paths:
    """The rules for the paths of one checkout."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.root = os.path.realpath(checkout.root)
        self._project = os.path.realpath(checkout.project)
        self._scratch = os.path.realpath(checkout.scratch)

    def named(self, path: str) -> str:
        """The path as written, made absolute. The user's checkout stands for the workspace."""
        if not path.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in path):
            raise ToolError(f"{path[:200]!r} holds a character that no path can.")
        if len(path) > _MAX_PATH:
            raise ToolError(f"A path can have at most {_MAX_PATH:,} characters.")
        if path == "~" or path.startswith("~/"):
            path = os.path.expanduser(path)
        path = self._brought_home(os.path.join(self.root, path))
        if path.startswith("/tmp/") and not self._known(path):
            private = self._scratch + path  # what commands in the sandbox see as /tmp
            return private if os.path.lexists(private) else path
        return path

    def resolve(self, path: str) -> Location:
        """Where a path leads, as the file system spells it."""
        named = os.path.join(self.root, path)
        name = below(os.path.normpath(named), self.root)
        if name and ".." not in path and not self._has_link(name):
            return Location(name, os.path.normpath(named), secret=is_guarded(name))
        real = os.path.realpath(named)
        if name is None:  # it may reach the user's checkout by `..`, or by another spelling
            name = below(self._brought_home(real), self.root)
            real = os.path.realpath(self._brought_home(real))
        if any(below(real, folder) for folder in _SYSTEM) and not self._known(real):
            raise ToolError(f"{path} is a device or a system file, which these tools never open.")
        known = self._known(real) or self._linked(name, real)
        secret = is_guarded(known or real) or is_guarded(name or named)
        return Location(known or real, real, outside=known is None, secret=secret)

    def for_writing(self, path: str, location: Location) -> Location:
        """Where a write to the path goes, if it may go anywhere."""
        if not self.checkout.writable:
            raise ToolError("This instance is read-only. Describe the change in your report.")
        name = below(location.real, self.root)
        if name is None:
            name = self._beside_inputs(path, location)
        if name == "." or path.endswith("/"):
            raise ToolError(f"{path or '.'} is a folder. Give the path of a file.")
        if _in_git(name):
            raise ToolError(f"{path} belongs to git and cannot be written. Work is saved for you.")
        scope = self.checkout.scope
        if scope and not any(allowed == "." or below(name, allowed) for allowed in scope):
            raise ToolError(
                f"{name} is outside your scope. You can write only to: {', '.join(scope)}. "
                "If the job needs more, say so in your report."
            )
        return Location(name, f"{self.root}/{name}", secret=location.secret)

    def _has_link(self, name: str) -> bool:
        return any(os.path.islink(f"{self.root}/{part}") for part in (name, *disk.parents(name)))

    def _brought_home(self, path: str) -> str:
        name = below(path, self._project)
        if name is None or below(path, self.root) or below(path, self._scratch):
            return path
        return self.root if name == "." else f"{self.root}/{name}"

    def _known(self, real: str) -> str | None:
        """The name of a file of the workspace, its scratch folder or the project."""
        in_scratch = real if below(real, self._scratch) else None
        return below(real, self.root) or in_scratch or below(real, self._project)

    def _linked(self, name: str | None, real: str) -> str | None:
        """The name of an input that the user keeps outside the project."""
        if name is None:
            return None
        shown = (os.path.realpath(folder) for folder in self.checkout.readable)
        return name if any(below(real, folder) for folder in shown) else None

    def _beside_inputs(self, path: str, location: Location) -> str:
        """The name of a new file in a linked folder, which stays in the workspace."""
        name = below(os.path.normpath(self.named(path)), self.root)
        if name is None or location.outside or self.root == self._project:
            allowed = ", ".join(self.checkout.scope) or self.root
            raise ToolError(f"{path} is outside your workspace. You can write only to: {allowed}.")
        if os.path.lexists(location.real):
            raise ToolError(
                f"{name} is linked from the user's own files and cannot be changed. "
                "Write a new file beside it."
            )
        if not any(below(name, linked) for linked in self.checkout.live_inputs):
            raise ToolError(f"{path} leads out of your workspace by a link. Use another path.")
        return name
