"""Which browsers show a project now, and which of its files have unsaved edits in them.

The Jupyter server keeps one note for each browser tab, and kernels read the notes.
"""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from .files import write_whole

# A note that is not renewed for this long was left by a server that has gone.
FRESH_SECONDS = 15


class Presence:
    def __init__(self, home: Path) -> None:
        self._note = home / "browsers" / f"{secrets.token_hex(8)}.json"

    def renew(self, unsaved: Iterable[str]) -> None:
        write_whole(self._note, msgspec.json.encode(sorted(unsaved)))

    def leave(self) -> None:
        self._note.unlink(missing_ok=True)


def is_watched(home: Path) -> bool:
    return bool(_notes(home))


def unsaved_files(home: Path) -> set[str]:
    """Paths relative to the project."""
    return {path for note in _notes(home) for path in note}


def _notes(home: Path) -> list[list[str]]:
    notes = []
    for note in home.glob("browsers/*.json"):
        with suppress(FileNotFoundError):  # its tab has just closed
            if time.time() - note.stat().st_mtime < FRESH_SECONDS:
                notes.append(msgspec.json.decode(note.read_bytes(), type=list[str]))
    return notes
