"""Checking what a user or a model asks for, and making a brief of it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.brief import Brief
from ..core.errors import unknown
from ..core.role import Role
from ..core.text import encodable
from ..store.roles import Roles
from .installed_briefs import for_installed
from .settings import texts

if TYPE_CHECKING:
    from .engine import Engine

MAX_TEXT = 2_000_000  # characters in any one part of a brief
ISOLATIONS = ("worktree", "copy", "shared")


def make_brief(
    engine: "Engine",
    outcome: str,
    *,
    goal: str | None = None,
    sub_tasks: Any = (),
    done_when: str | None = None,
    path_scope: Any = None,
    isolation: Any = None,
    read_only: bool = False,
    step_id: str | int | None = None,
    name: str | None = None,
    role: str | Role | None = None,
    model: str | None = None,
    check: str | None = None,
    default_model: str | None = None,
    **settled: Any,
) -> Brief:
    if isolation not in (None, *ISOLATIONS):
        raise ValueError(unknown("isolation", isolation, ISOLATIONS))
    read_only = flag("read_only", read_only)
    if role is not None and not isinstance(role, Role):
        role = Roles(engine.root).get(required("role", role))
    read_only = bool(read_only or (role and role.read_only))
    if isolation == "shared" and not read_only:
        _check_shared(path_scope, check, settled)
    named, agent = optional("model", model), settled.pop("agent", None)
    model = named or (role and role.model) or default_model
    brief = Brief(
        required("outcome", outcome),
        goal=optional("goal", goal),
        sub_tasks=tuple(encodable(step) for step in texts("sub_tasks", sub_tasks) if step.strip()),
        done_when=optional("done_when", done_when),
        path_scope=scope(engine.root, path_scope),
        isolation=None if read_only else isolation,
        read_only=read_only,
        step_id=None if step_id is None else str(step_id),
        name=optional("name", name),
        role=role,
        model=engine.settings.model_id(model),
        check=optional("check", check),
        link=engine.settings.link,
        **settled,
    )
    return brief if agent is None else for_installed(engine, brief, agent, named)


def _check_shared(path_scope: Any, check: str | None, settled: dict[str, Any]) -> None:
    shared = 'isolation="shared" works directly in your files, so it'
    if not texts("path_scope", path_scope):
        raise ValueError(f"{shared} needs a path_scope that says which.")
    for option, name in (("data", "data"), ("functions", "tools"), ("agent", "agent")):
        if settled.get(option):
            raise ValueError(f"{shared} runs nothing and cannot take {name}=. Use a worktree.")
    if check:
        raise ValueError(f"{shared} runs nothing and cannot take check=. Use a worktree.")


def required(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"The {name} must be a string, not {type(value).__name__}.")
    if not value.strip():
        raise ValueError(f"The {name} is empty. Say in words what you want.")
    if len(value) > MAX_TEXT:
        raise ValueError(
            f"The {name} has {len(value):,} characters, and the limit is {MAX_TEXT:,}. "
            "Put long material in a file or in data=."
        )
    return encodable(value)


def flag(name: str, value: Any) -> bool:
    """A text such as "no" would count as true."""
    if value not in (True, False):
        raise TypeError(f"{name} takes True or False, not {value!r}.")
    return bool(value)


def optional(name: str, value: Any) -> str | None:
    blank = value is None or (isinstance(value, str) and not value.strip())
    return None if blank else required(name, value)


def scope(root: Path, given: Any) -> tuple[str, ...]:
    """Paths relative to the project. None at all stands for the whole of it."""
    paths = []
    for text in texts("path_scope", given):
        if not text.strip():
            raise ValueError("path_scope holds an empty path. Name a file or folder.")
        path = Path(os.path.realpath(root / os.path.expanduser(text.removesuffix("/**"))))
        if not path.is_relative_to(root):
            raise ValueError(
                f"path_scope {text!r} is outside the project, {root}. Choose a path in it."
            )
        if set("*?") & set(path.name) and not path.exists():
            raise ValueError(f"path_scope takes files and folders, not a pattern such as {text!r}.")
        paths.append(path.relative_to(root).as_posix())
    return () if "." in paths else tuple(dict.fromkeys(paths))
