"""What any process must know to carry on with one instance's worktree or copy."""

from pathlib import Path

from msgspec import Struct, field

from ...core.errors import Refused
from ...core.work import Work
from .. import notes
from ..versions.snapshot import Snapshot
from .inputs import Laid

KEPT_DAYS = 30


class Note(Struct):
    work: Work
    snapshot: Snapshot
    branch: str | None  # its name, also while it does not exist
    released: bool = False
    written: set[str] = field(default_factory=set)  # the litter that a file tool wrote
    combined: str | None = None  # of a run: its instances' work, without the user's own on top
    counted: tuple[str, ...] = ()  # the two trees whose difference `work.files` is
    # The rest describes the workspace, while there is one.
    worktree: str | None = None  # git's name for it
    source: str = ""  # where the project was when the links were made
    present: tuple[str, ...] = ()  # the folders that are on disk; the empty name is all
    laid: Laid = field(default_factory=Laid)
    artifacts: list[str] = field(default_factory=list)
    saved: int = 0  # when, in nanoseconds
    aside: str | None = None  # the version from before a check that is running


def note_path(home: Path, id: str) -> Path:
    return home / "works" / f"{id}.json"


def load_note(home: Path, id: str) -> Note:
    if note := notes.load(note_path(home, id), Note):
        return note
    raise Refused(
        f"The work of {id} is no longer stored: it is kept for {KEPT_DAYS} days after it is "
        "merged, discarded or cleaned up. Start a new instance."
    )
