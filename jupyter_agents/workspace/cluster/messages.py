"""What the kernel and a worker tell each other, besides parcels of files."""

from typing import Any, Literal

from msgspec import Struct

from ...core.brief import Datum
from ...core.errors import Error
from .parcels import Parcel


class WorkerLost(Error):
    """The worker has gone, and with it the processes and whatever had not come back."""


class Input(Struct, frozen=True):
    """Linked data. It does not travel."""

    path: str  # from the top of the repository
    real: str  # where it is on the kernel's machine, after links
    filled: bool  # it is a folder that holds something
    needed: bool


class Order(Struct, frozen=True):
    """The workspace that a worker is to make. Absolute paths are those of the kernel's machine."""

    tree: str  # names the files that it starts from
    top: str  # the user's repository, or else their project
    prefix: str  # the project's folder in that
    files: str  # the kernel's copy of the workspace
    home: str  # of the user's records
    in_git: bool
    copy: bool
    writable: bool
    sandbox: Literal["auto"] | bool
    inputs: tuple[Input, ...]
    named: tuple[str, ...]
    data: tuple[Datum, ...]


class Needs(Struct, frozen=True):
    """What a worker lacks for an order."""

    trees: tuple[str, ...]  # those that it has, the latest last
    data: tuple[str, ...]  # the names of the files


class Opened(Struct, frozen=True):
    files: str
    top: str
    unsandboxed: str | None


class Outcome(Struct, frozen=True):
    value: Any = None
    error: BaseException | None = None

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class Step(Struct, frozen=True):
    """How a command or a cell ended, and the first of what it changed."""

    outcome: Outcome
    changes: Parcel
