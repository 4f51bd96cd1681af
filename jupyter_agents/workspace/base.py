"""The only way in which tools touch the world."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from msgspec import Struct

from ..core.text import Json
from ..core.work import Work


class Location(Struct, frozen=True):
    """Where a model's path really leads, after `..` and links."""

    path: str  # relative to the workspace, or absolute if outside it
    real: str  # absolute, and with no link in it
    outside: bool = False
    secret: bool = False


class Selection(Struct, frozen=True):
    """The files to list or search."""

    top: Location
    glob: str | None
    may_read: Callable[[str], bool]  # False for a path that the user's rules deny


class Found(Struct, frozen=True):
    lines: Sequence[str]  # paths, or `path:line:text`
    more: bool  # whether the limit cut them short


class Completed(Struct, frozen=True):
    exit_code: int | None  # None if it ran out of time
    output: str  # stdout and stderr together; if long, its head and tail and where the rest is

    @property
    def ending(self) -> str:
        return "out of time" if self.exit_code is None else f"exit code {self.exit_code}"


class Workspace(ABC):
    """Where one instance works. Scope, links and the sandbox are enforced here.

    What a model got wrong is a `ToolError` that says what to do next.
    """

    @property
    @abstractmethod
    def work(self) -> Work:
        """The workspace and its changes, as last saved."""

    @property
    @abstractmethod
    def unsandboxed(self) -> str | None:
        """None if commands run in a sandbox; else why not, and what they can reach."""

    @abstractmethod
    async def locate(self, path: str, *, writing: bool = False) -> Location:
        """Resolve a path. With `writing`, refuse one that cannot be written."""

    @abstractmethod
    async def read(self, location: Location) -> bytes | None:
        """The file's content, or None if there is no such file."""

    @abstractmethod
    async def write(self, location: Location, content: bytes, *, replacing: bytes | None) -> None:
        """Write a file, provided that `read` would still give `replacing`."""

    @abstractmethod
    async def why_unmerged(self, path: str) -> str | None:
        """Why a merge would not bring the file at this path, and what to do."""

    @abstractmethod
    async def list_files(self, selection: Selection, limit: int) -> Found: ...

    @abstractmethod
    async def search(
        self, pattern: str, selection: Selection, *, ignore_case: bool, limit: int
    ) -> Found: ...

    @abstractmethod
    async def run(
        self, command: str, *, timeout: float, network: bool = False, sandbox: bool = True
    ) -> Completed: ...

    @abstractmethod
    async def check(self, command: str, *, timeout: float) -> Completed:
        """Run a command, and keep whatever it writes out of the instance's work."""

    @abstractmethod
    async def python(self, code: str, *, timeout: float) -> list[Json]:
        """Run code in the workspace's own kernel, and return nbformat outputs."""

    @abstractmethod
    async def save(self) -> Work:
        """Commit the changes so far."""

    @abstractmethod
    async def close(self) -> None:
        """End every process. The files stay."""
