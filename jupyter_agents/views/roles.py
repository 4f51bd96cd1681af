"""The project's roles, as a form."""

from ..engine.engine import Engine
from ..store import roles
from . import static
from .output import Output
from .queries import Roles


def display(engine: Engine) -> None:
    store = roles.Roles(engine.root)
    lines = [
        f"{role.name}{'' if role.enabled else ' (disabled)'}: {role.description}"
        for role in store.all()
    ] + store.problems()
    output = Output(engine, Roles(), lambda _: static.roles(lines), lambda: "\n".join(lines))
    output.show(changes=False)
