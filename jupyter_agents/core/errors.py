"""The errors that users can catch, and the one that models read."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class Error(Exception):
    """The base of every error that jupyter-agents raises."""

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: the message says what to do, and our frames would only bury it.
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class Refused(Error):
    """Nothing was done. The message says why, and what to do."""


class _AboutFiles(Error):
    def __init__(self, message: str, files: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.files = list(files)


class Overlap(_AboutFiles, Refused):
    """A merge would change `files`, in which the user has uncommitted work."""


class MergeConflict(_AboutFiles):
    """The work conflicts with the project in `files`. Nothing was changed."""


class InstanceFailed(Error):
    """The instance ended without a result."""


class NeedsYou(Error):
    """Nothing can advance until someone answers `requests`, and nobody can from here."""

    def __init__(self, message: str, requests: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.requests = list(requests)


class RecordError(Error):
    """The record cannot be read or written. Branches and workspaces are unharmed."""


class ToolError(Error):
    """A tool call failed. The model reads the message, so it says what to do next."""


class OutcomeUnknown(Error):
    """A call was under way on a worker that died."""


class WorkspaceLost(Error):
    """No worker can run the instance's commands, so it fails. Its work is kept."""


def unknown(what: str, given: object, known: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest one that does."""
    names = list(dict.fromkeys(known))
    if nearest := get_close_matches(str(given), names, n=1):
        return f"Unknown {what} {given!r}. Did you mean {nearest[0]!r}?"
    listed = ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
    return f"Unknown {what} {given!r}." + (f" Choose from: {listed}." if names else "")
