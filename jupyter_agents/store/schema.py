"""The record's tables. docs/record.md describes them."""

import sqlite3

from ..core.errors import RecordError

# Append only: a record's `user_version` is the number of steps that it has taken.
MIGRATIONS = [
    """
    CREATE TABLE instances (
        id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, name TEXT NOT NULL, title TEXT NOT NULL,
        status TEXT NOT NULL, batch TEXT NOT NULL, created REAL NOT NULL, parent TEXT, key TEXT,
        owner TEXT, model TEXT, role TEXT, agent TEXT, team TEXT, scripted INTEGER NOT NULL,
        started REAL, ended REAL, activity TEXT NOT NULL, turns INTEGER NOT NULL, cost REAL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, check_passed INTEGER,
        error TEXT, work TEXT, merges TEXT NOT NULL, details TEXT NOT NULL, report TEXT,
        rev INTEGER NOT NULL, number INTEGER PRIMARY KEY
    );
    CREATE INDEX instances_by_rev ON instances (rev);
    CREATE INDEX instances_by_status ON instances (status, owner);
    CREATE INDEX instances_by_name ON instances (name);
    CREATE INDEX instances_by_key ON instances (key);
    CREATE INDEX instances_by_batch ON instances (batch);
    CREATE INDEX instances_by_parent ON instances (parent) WHERE parent IS NOT NULL;
    CREATE INDEX instances_by_team ON instances (team) WHERE team IS NOT NULL;

    CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, time REAL NOT NULL,
        kind TEXT NOT NULL, data TEXT NOT NULL
    );
    CREATE INDEX events_by_instance ON events (id, seq);

    CREATE TABLE requests (
        id TEXT PRIMARY KEY, instance TEXT NOT NULL, ask TEXT NOT NULL, answer TEXT
    );
    CREATE INDEX open_requests ON requests (instance) WHERE answer IS NULL;

    CREATE TABLE shared (digest TEXT PRIMARY KEY, data TEXT NOT NULL);
    CREATE TABLE preferences (name TEXT PRIMARY KEY, data TEXT NOT NULL);

    CREATE TABLE accounts (
        kind TEXT NOT NULL, name TEXT NOT NULL, spent REAL NOT NULL DEFAULT 0,
        given_limit REAL, raised_limit REAL, PRIMARY KEY (kind, name)
    ) WITHOUT ROWID;
    CREATE TABLE holds (
        id INTEGER PRIMARY KEY, owner TEXT NOT NULL, batch TEXT NOT NULL,
        dollars REAL NOT NULL, tokens INTEGER NOT NULL
    );
    """,
]


def version(connection: sqlite3.Connection) -> int:
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > len(MIGRATIONS):
        raise RecordError(
            f"This project's record has format {found}, and this jupyter-agents reads up to "
            f"{len(MIGRATIONS)}. Upgrade jupyter-agents; the record is unchanged."
        )
    return found


def migrate(connection: sqlite3.Connection) -> None:
    """Take the missing steps, each whole or not at all. The caller holds the record's lock."""
    for done in range(version(connection), len(MIGRATIONS)):
        steps = f"{MIGRATIONS[done]} PRAGMA user_version = {done + 1};"
        connection.executescript(f"BEGIN IMMEDIATE; {steps} COMMIT;")
