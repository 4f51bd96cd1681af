"""Real shells over a plain git worktree, for tests of what commands can do."""

import asyncio
from pathlib import Path

import psutil
import pytest
from repos import git

from jupyter_agents.core.work import Work
from jupyter_agents.workspace.checkout import Checkout
from jupyter_agents.workspace.commands.sandbox import sandbox_problem
from jupyter_agents.workspace.commands.shell import Shell

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason=str(sandbox_problem()))
both_ways = pytest.mark.parametrize(
    "sandbox", [pytest.param(True, marks=needs_sandbox), False], ids=["sandboxed", "unsandboxed"]
)


def checkout_of(project, home, *, in_place=False, readable=()):
    """A bare checkout. `home` holds the workspace and its scratch folder."""
    project, root = Path(project), Path(project if in_place else f"{home}/workspace")
    if not root.exists():
        git(project, "worktree", "add", "--detach", str(root))
    work = Work("one", "in_place" if in_place else "worktree", str(root))
    checkout = Checkout(project, Path(home, "scratch"), work, find_readable=lambda: readable)
    checkout.writable, checkout.frozen = not in_place, [root / ".git"]
    return checkout


def runner(checkout, sandbox=True):
    """A function that runs one command to its end."""
    shell = Shell(checkout, sandbox=sandbox)
    return lambda command, timeout=120, **options: asyncio.run(
        shell.run(command, timeout=timeout, **options)
    )


def marked(mark):
    """The live processes with a word on their command line."""
    listed = psutil.process_iter(["cmdline"])
    return [process for process in listed if mark in (process.info["cmdline"] or ())]
