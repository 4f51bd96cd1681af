"""The project that `ja.spawn` and the magics use."""

from pathlib import Path
from typing import Any

from .group import Group
from .instance import Instance
from .project import Project
from .run import Run
from .signatures import like
from .task import Task

_chosen: Project | None = None


def use(chosen: Project | str | Path | None) -> Project | None:
    """Choose the project for `ja.spawn` and the magics. None goes back to the current folder's."""
    global _chosen
    _chosen = chosen if chosen is None or isinstance(chosen, Project) else Project(chosen)
    return _chosen


def project() -> Project:
    """The project chosen with `use`, else the repository around the current folder, else that."""
    return _chosen if _chosen and not _chosen.closed else Project.opened()


@like(Project.spawn)
def spawn(outcome: str, **options: Any) -> Instance:
    return project().spawn(outcome, **options)


@like(Project.map)
def map(template: str, rows: Any, **options: Any) -> Group:
    return project().map(template, rows, **options)


@like(Project.task)
def task(prompt: str, **options: Any) -> Task:
    return project().task(prompt, **options)


@like(Project.coordinate)
def coordinate(objective: str, **options: Any) -> Run:
    return project().coordinate(objective, **options)
