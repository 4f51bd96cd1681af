"""An engine's lock and private socket, and reaching other engines through theirs."""

import asyncio
import fcntl
import secrets
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from ..core import errors
from ..core.text import Json
from ..store.files import write_whole

Handler = Callable[[str, Json], Awaitable[Any]]

_MAX_MESSAGE = 2**28
_ERRORS: dict[str, type[Exception]] = {
    error.__name__: error
    for error in (errors.Refused, errors.Overlap, errors.MergeConflict, ValueError, TypeError)
}
# A record lock is not inherited by a fork, which could outlive the kernel; but closing any
# handle to its file drops it, so this process must never probe its own.
_held: dict[str, IO[str]] = {}


class Presence:
    def __init__(self, home: Path) -> None:
        self.name = secrets.token_hex(6)
        self._folder = home / "engines"
        self._server: asyncio.Server | None = None

    async def announce(self, handle: Handler) -> bool:
        """False if it had already."""
        if self.name in _held:
            return False
        self._folder.mkdir(exist_ok=True)
        _held[self.name] = (self._folder / f"{self.name}.lock").open("w")
        fcntl.lockf(_held[self.name], fcntl.LOCK_EX)
        # A socket's path must be short, so it lives in the temp folder. The token keeps out
        # whatever can see that folder but not the record.
        path, token = Path(tempfile.mkdtemp(prefix="jupyter-agents-"), "s"), secrets.token_hex()

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(ConnectionError, msgspec.DecodeError):
                given, op, arguments = msgspec.json.decode(await reader.readline())
                if secrets.compare_digest(given, token):
                    writer.write(msgspec.json.encode(await _outcome(handle(op, arguments))))
                    await writer.drain()

        self._server = await asyncio.start_unix_server(serve, path, limit=_MAX_MESSAGE)
        write_whole(self._folder / f"{self.name}.address", msgspec.json.encode([str(path), token]))
        return True

    def withdraw(self) -> None:
        if self._server:
            self._server.close()
        if lock := _held.pop(self.name, None):
            self.forget(self.name)
            lock.close()

    def others(self) -> list[str]:
        """The other engines that have announced themselves, alive or not."""
        return [path.stem for path in self._folder.glob("*.address") if path.stem != self.name]

    def is_alive(self, name: str | None) -> bool:
        if name in _held:
            return True
        try:
            with (self._folder / f"{name}.lock").open() as lock:
                fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except (BlockingIOError, PermissionError):
            return True
        return False

    def forget(self, name: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(Path(self._address(name)[0]).parent, ignore_errors=True)
        for path in self._folder.glob(f"{name}.*"):
            path.unlink(missing_ok=True)

    async def send(self, name: str, op: str, /, **arguments: Any) -> Any:
        """Have another engine run a command. `ConnectionError` if it has gone."""
        try:
            path, token = self._address(name)
            reader, writer = await asyncio.open_unix_connection(path)
        except FileNotFoundError as error:
            raise ConnectionError(f"engine {name} cannot be reached") from error
        with closing(writer):
            writer.write(msgspec.json.encode([token, op, arguments]) + b"\n")
            if not (data := await reader.read()):
                raise ConnectionError(f"engine {name} went away")
        outcome = msgspec.json.decode(data)
        if "error" in outcome:
            failure = _ERRORS.get(outcome["error"], errors.Error)(outcome["message"])
            vars(failure).update(files=outcome["files"])
            raise failure
        return outcome["value"]

    def _address(self, name: str) -> tuple[str, str]:
        data = (self._folder / f"{name}.address").read_bytes()
        return msgspec.json.decode(data, type=tuple[str, str])


async def _outcome(command: Awaitable[Any]) -> Json:
    try:
        return {"value": await command}
    except Exception as error:
        files = getattr(error, "files", [])
        return {"error": type(error).__name__, "message": str(error), "files": files}
