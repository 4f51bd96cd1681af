"""Hand work to many AI agents at once, from a Jupyter notebook.

import jupyter_agents as ja
fix = ja.spawn("Make read_prices() accept semicolons", check="pytest -q")
fix.wait().diff()
fix.merge()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import Error, InstanceFailed, MergeConflict, NeedsYou, Refused

if TYPE_CHECKING:
    from .api.default import coordinate, map, project, spawn, task, use
    from .api.group import Group, Team
    from .api.instance import Instance
    from .api.project import Project
    from .api.request import Request
    from .api.run import Run
    from .api.task import Task
    from .core.role import Role

__all__ = [
    "Error",
    "Group",
    "Instance",
    "InstanceFailed",
    "MergeConflict",
    "NeedsYou",
    "Project",
    "Refused",
    "Request",
    "Role",
    "Run",
    "Task",
    "Team",
    "coordinate",
    "map",
    "project",
    "spawn",
    "task",
    "use",
]


def __getattr__(name: str) -> Any:
    """The engine loads on first use, so that importing the package costs next to nothing."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = {"Role": "core.role", "Team": "api.group"}
    home = homes.get(name, "api.default" if name.islower() else f"api.{name.lower()}")
    return getattr(import_module(f".{home}", __name__), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    from .magics import register

    register(shell)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": "jupyter_agents.server"}]


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "jupyter-agents"}]
