"""A project's roles, to list, add and edit."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from ..core.errors import unknown
from ..core.role import Role
from ..engine.engine import Engine
from ..engine.settings import texts
from ..store import roles
from ..views.roles import display, lines

if TYPE_CHECKING:
    import pandas as pd


class Roles:
    """The project's roles. It reads like a list, and takes a name as an index."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._files = engine, roles.Roles(engine.root)

    def __iter__(self) -> Iterator[Role]:
        return iter(self._files.all())

    def __len__(self) -> int:
        return len(self._files.all())

    def __contains__(self, name: object) -> bool:
        return any(name in (role, role.name) for role in self)

    def __getitem__(self, name: str) -> Role:
        for role in self:
            if role.name.casefold() == name.casefold():
                return role
        raise KeyError(unknown("role", name, (role.name for role in self)))

    @property
    def problems(self) -> list[str]:
        """What is wrong with the role files that could not be loaded."""
        return self._files.problems()

    def add(
        self,
        name: str,
        description: str | None = None,
        instructions: str | None = None,
        tools: Sequence[str] | str | None = None,
        model: str | None = None,
        enabled: bool | None = None,
        read_only: bool | None = None,
    ) -> Role:
        """Add a role, or change the given fields of an existing one, in .jupyter-agents/roles/."""
        listed = [t.strip() for text in texts("tools", tools) for t in text.split(",") if t.strip()]
        given: dict[str, Any] = {
            "description": description,
            "instructions": instructions,
            "model": model,
            "tools": None if tools is None else listed,
            "enabled": enabled,
            "read_only": read_only,
        }
        old = msgspec.to_builtins(self[name]) if name in self else {"name": name}
        changes = {field: value for field, value in given.items() if value is not None}
        self._files.save(msgspec.convert(old | changes, Role))
        return self[name]

    def remove(self, name: str) -> None:
        """Delete one of the project's own roles."""
        self._files.remove(name)

    @property
    def df(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(msgspec.to_builtins(list(self)))

    def __repr__(self) -> str:
        return "\n".join(lines(self._engine.root))

    def _ipython_display_(self) -> None:
        display(self._engine)
