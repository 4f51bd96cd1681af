"""Finding a project's folder, and its instances, tasks and runs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import Refused, unknown
from ..workspace.folder import find_root

if TYPE_CHECKING:
    from .project import Project

Folder = str | os.PathLike[str] | None


def root_of(path: Folder) -> Path:
    try:
        root = _around(Path.cwd()) if path is None else Path(path).expanduser().resolve()
    except FileNotFoundError:
        raise Refused("The current folder was deleted. Change to another with %cd.") from None
    if not root.is_dir():
        raise ValueError(f"{root} is not a folder. Give the path of your project.")
    return root


def _around(here: Path) -> Path:
    # A repository of dotfiles does not make the home folder the project.
    for root in (find_root(here), here):
        if root not in (Path.home().resolve(), Path(root.anchor)):
            return root
    raise Refused(
        f"{here} is too wide to be taken as the project. Choose one with "
        'ja.use(ja.Project("path/to/project")), or change to its folder with %cd.'
    )


def handles(project: "Project", ids: Sequence[str]) -> list[Any]:
    from .instance import Instance
    from .run import Run
    from .task import Task

    classes = {"instance": Instance, "task": Task, "run": Run}
    kinds = project.engine.record.column("kind", id=ids)
    return [classes[kinds.get(id, "instance")](project, id) for id in ids]


def find(project: "Project", id_or_name: str) -> Any:
    if not isinstance(id_or_name, str):
        raise TypeError(f"Give an id or a name, not {id_or_name!r}. p.instances is a list.")
    record = project.engine.record
    found = record.ids(id=id_or_name) or record.ids(name=id_or_name)
    if not found and len(id_or_name) >= 4:
        found = [id for id in record.ids() if id.startswith(id_or_name)]
        if len(found) > 1:
            raise KeyError(f"{id_or_name!r} starts several ids: {', '.join(found[:5])}.")
    if not found:
        message = unknown("instance", id_or_name, reversed(record.column("name").values()))
        raise KeyError(f"{message} %agents list shows them all.")
    return handles(project, found[-1:])[0]
