"""Whether this machine has a sandbox, and how to start a program in it."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ...core.text import headline
from . import bubblewrap, seatbelt
from .layer import script_folders
from .view import View

_MAC = sys.platform == "darwin"


@cache
def sandbox_problem() -> str | None:
    """None if a sandbox works here; else why not, and how to get one."""
    program = _program()
    if program is None:
        return (
            "There is no sandbox, because bubblewrap is not installed. Install it (`apt install "
            "bubblewrap`, or `conda install -c conda-forge bubblewrap`) and restart the kernel."
        )
    try:
        probe = subprocess.run(
            [program, *(seatbelt.BASE if _MAC else bubblewrap.BASE), "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    else:
        if probe.returncode == 0:
            return None
        cause = probe.stderr.decode(errors="replace")
    fix = (
        "Start Jupyter outside any other sandbox."
        if _MAC
        else "It needs user namespaces, which containers and AppArmor often forbid. Allow them "
        "(see docs/safety.md) and restart the kernel."
    )
    return f"There is no sandbox, because {program} fails here ({headline(cause, 200)}). {fix}"


def confined(argv: Sequence[str], view: View, *, network: bool) -> tuple[list[str], Path]:
    """The command line that runs `argv` in the sandbox, and the folder to start that in."""
    program = str(_program())
    if _MAC:
        return [program, *seatbelt.arguments(view, network=network), *argv], view.folder
    # bubblewrap itself is not confined, so it must load no library from a workspace.
    return [program, *bubblewrap.arguments(view, network=network), *argv], Path("/")


def temp_inside(view: View) -> Path:
    """The path by which a sandboxed program knows its temp folder."""
    return bubblewrap.TEMP if view.entries.get(bubblewrap.TEMP) == "hidden" else view.temp


@cache
def _program() -> str | None:
    if _MAC:
        return "/usr/bin/sandbox-exec"
    found = shutil.which("bwrap") or shutil.which("bwrap", path=script_folders()[-1])
    return found and str(Path(found).absolute())
