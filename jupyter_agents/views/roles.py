"""The project's roles, as a form."""

from pathlib import Path

from ..engine.engine import Engine
from ..store import roles
from . import static
from .queries import Roles


def lines(root: Path) -> list[str]:
    store = roles.Roles(root)
    said = (f"{r.name}{'' if r.enabled else ' (disabled)'}: {r.description}" for r in store.all())
    return [*said, *store.problems()]


def display(engine: Engine) -> None:
    from .output import Output

    said = lines(engine.root)
    output = Output(engine, Roles(), lambda _: static.roles(said), lambda: "\n".join(said))
    output.show(changes=False)
