"""SQLite connections and transactions, safe from any thread or process."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from ..core.errors import RecordError
from . import schema

BUSY_SECONDS = 30
AMONG = "IN (SELECT value FROM json_each(?))"  # its parameter is a list, through `encode`


def encode(value: Any) -> str:
    return msgspec.json.encode(value).decode()


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        try:
            with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as connection:
                if schema.version(connection) < len(schema.MIGRATIONS):
                    with FileLock(path.with_suffix(".lock")):
                        connection.execute("PRAGMA journal_mode = WAL")
                        schema.migrate(connection)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection().execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other writers out, and apply all or nothing. It nests. Never await inside it."""
        connection = self._connection()
        if connection.in_transaction:
            yield
            return
        try:
            self.query("BEGIN IMMEDIATE")
            yield
            self.query("COMMIT")
        finally:
            if connection.in_transaction:
                connection.rollback()

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
            # With WAL this survives any crash of the process, without a sync for each event.
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = FAST")
            self._local.connection = connection
        return connection

    def _explain(self, error: sqlite3.DatabaseError) -> RecordError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = "It is damaged: move it aside to start a new one."
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            advice = "The disk may be full: free some space, then resume() or retry()."
        else:
            advice = "Check that its folder exists and can be written."
        return RecordError(
            f"Cannot use the record {self.path}: {error}. {advice} "
            "Your files and the instances' branches are unharmed."
        )
