"""Playing the tables. Each line is timed as the notebook or the browser would see it.

A line is a cell, unless it opens with `+` (a cell that is not timed), `watch VIEW ARGUMENTS`
(a view's first answer), `post OP ARGUMENTS` (its call) or `get PATH`. Comments tell twins apart.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import UNLIMITED, model_server, modules, repository, seconds
from jupyter_client.manager import run_kernel
from servers import jupyter_server

from .carriers import Comm, Routes
from .kernel import Kernel
from .props import SCRIPT

FILES = 500
# The tables of each part, in the order in which they are played.
PARTS = {
    "python": ["reading", "acting"],
    "magics": ["magics"],
    "comm": ["views"],
    "routes": ["views", "server"],
    "cards": ["cards"],
    "text": ["large_file"],
    "csv": ["large_file"],
    "notebook": ["large_file"],
    "closing": ["closing"],
}


def measure(size: int, parts: Iterable[str]) -> dict[str, dict[str, float]]:
    """The seconds for each line of each part."""
    with (
        repository(modules(FILES * size)) as root,
        model_server(SCRIPT) as model,
        jupyter_server(root.parent) as server,
        run_kernel(cwd=Path(__file__).parents[1]) as client,
    ):
        kernel, settings = Kernel(client), model | UNLIMITED | {"max_parallel": 16}
        kernel.run(f"root, size, settings = {str(root)!r}, {size}, {settings}")
        times = {"starting": dict(_play("starting", kernel, None))}
        for part in parts:
            kernel.run(f"part = {part!r}")
            with closing(Comm(kernel) if part == "comm" else Routes(kernel, server)) as carrier:
                times[part] = {
                    k: v for name in PARTS[part] for k, v in _play(name, kernel, carrier)
                }
        kernel.run("p.close()")
    return times


def _play(table: str, kernel: Kernel, carrier: Comm | Routes | None) -> Iterator[tuple[str, float]]:
    for line in Path(__file__).with_name("tables").joinpath(f"{table}.txt").read_text().split("\n"):
        if line.startswith("+ "):
            kernel.run(line[2:])
        elif line and not line.startswith("#"):
            yield line, seconds(_step(line, kernel, carrier))


def _step(line: str, kernel: Kernel, carrier: Comm | Routes | None) -> Callable[[], object]:
    match line.split(" ", 2):
        case ["watch", view, *given]:
            return partial(carrier.watch, {"view": view} | _arguments(kernel, given))
        case ["post", op, *given]:
            return partial(carrier.post, op, _arguments(kernel, given))
        case ["get", path]:
            return partial(carrier.get, path)
    return partial(kernel.run, line.replace(r"\n", "\n") if line.startswith("%%") else line)


def _arguments(kernel: Kernel, given: list[str]) -> dict[str, object]:
    return kernel.value(f"dict({''.join(given)}\n)")
