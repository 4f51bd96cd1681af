"""Where each project's record and workspaces live, and finding them after the project moves."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from ..core.errors import RecordError
from .files import write_whole

_ATTRIBUTE = "user.jupyter-agents"


def user_home() -> Path:
    chosen = os.environ.get("JUPYTER_AGENTS_HOME")
    return Path(chosen or platformdirs.user_data_dir("jupyter-agents")).expanduser().resolve()


def known_projects() -> dict[str, Path]:
    """The folder of each project that this user has opened, by the project's id."""
    notes = user_home().glob("projects/*/folder")
    return {note.parent.name: Path(os.fsdecode(note.read_bytes())) for note in notes}


def project_home(root: Path) -> Path:
    """The private folder for the project at `root`, made if need be. Its name is the id."""
    projects = user_home() / "projects"
    try:
        projects.parent.mkdir(0o700, parents=True, exist_ok=True)
        projects.mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise RecordError(
            f"Cannot keep records in {projects.parent}: {error.strerror}. "
            "Set JUPYTER_AGENTS_HOME to a folder that you can write."
        ) from None
    with FileLock(projects / "lock"):
        known = known_projects()
        id = _recognise(root, known) or secrets.token_hex(6)
        home = projects / id
        if known.get(id) != root:
            home.mkdir(0o700, exist_ok=True)
            write_whole(home / "folder", os.fsencode(root))
            for other in (other for other in known if known[other] == root):
                (projects / other / "folder").write_bytes(os.fsencode(projects / other / "moved"))
        if _label(root) != id:
            _set_label(root, id)
    return home


def _recognise(root: Path, known: dict[str, Path]) -> str | None:
    label = _label(root)
    # A copy carries the label too, but then the original still has it.
    if label in known and (known[label] == root or _label(known[label]) != label):
        return label
    return next((id for id, folder in known.items() if folder == root), None)


def _label(root: Path) -> str | None:
    """The id that travels with a folder, and is none of the user's files."""
    with suppress(OSError):
        return (root / ".git" / "jupyter-agents").read_text()
    with suppress(OSError, AttributeError):  # only Linux has these calls
        return os.getxattr(root, _ATTRIBUTE).decode()
    return None


def _set_label(root: Path, id: str) -> None:
    with suppress(OSError):
        (root / ".git" / "jupyter-agents").write_text(id)
    with suppress(OSError, AttributeError):
        os.setxattr(root, _ATTRIBUTE, id.encode())
