"""The projects that the server may serve: only those that this user has opened from Python."""

from pathlib import Path

from ..core.text import Json
from ..engine.engine import Engine, engine_for
from ..engine.thread import call
from ..store.home import known_projects, user_home

RESOURCE = "jupyter_agents"  # our name in the server's authorizer


def find_engine(project: str) -> Engine:
    root = known_projects().get(project)
    if not root or not root.is_dir():
        raise KeyError("This server does not know that project.")
    if (engine := engine_for(root)).id != project:  # the folder's record was started anew
        call(engine.close())
    return engine_for(root)


def list_projects(served: Path) -> list[Json]:
    """Most recently used first. `path` is where the file browser has it, if it does."""
    projects: list[Json] = [
        {
            "id": id,
            "name": root.name,
            "root": str(root),
            "path": root.relative_to(served).as_posix() if root.is_relative_to(served) else None,
            "holds_server": served.is_relative_to(root),
            "used": _last_used(user_home() / "projects" / id),
        }
        for id, root in known_projects().items()
        if root.is_dir()
    ]
    return sorted(projects, key=lambda project: -project["used"])


def _last_used(home: Path) -> float:
    return max(entry.stat().st_mtime for entry in [home / "folder", *home.glob("*.sqlite*")])
