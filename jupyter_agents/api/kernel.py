"""What we know of where the caller is: a notebook's kernel, a terminal or a script."""

import os
import secrets
import sys
import threading
from pathlib import Path
from typing import Any

from ..engine.engine import Engine
from ..engine.reruns.replay import Origin
from ..views.reach import has_live_front_end

_PROCESS = secrets.token_hex(6)


def shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def _kernel() -> Any:
    return getattr(shell(), "kernel", None)


def origin(engine: Engine) -> Origin:
    """The run of the cell that is calling. A script's lasts as long as the project is open."""
    opening = engine.presence.name
    if kernel := _kernel():
        message = kernel.get_parent()
        run = message.get("header", {}).get("msg_id", opening)
        return Origin(run, message.get("metadata", {}).get("cellId"), _notebook(engine.root))
    return Origin(f"{_PROCESS}.{shell().execution_count}") if shell() else Origin(opening, "script")


def _notebook(root: Path) -> str | None:
    name = Path(shell().user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))
    path = (name if name.is_absolute() else Path(name.name)).resolve()
    inside = name.suffix == ".ipynb" and path.is_relative_to(root)
    return path.relative_to(root).as_posix() if inside else None


def can_prompt() -> bool:
    """Whether `input()` reaches a person now."""
    if threading.current_thread() is not threading.main_thread():
        return False
    if kernel := _kernel():
        return has_live_front_end() and getattr(kernel, "execution_state", "busy") == "busy"
    return bool(shell() or hasattr(sys, "ps1")) and sys.stdin.isatty()
