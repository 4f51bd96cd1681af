"""Checking, at the call, a brief that an installed agent is to work on."""

import os
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ..agent.installed.catalog import command_line
from ..agent.model import TIERS
from ..core.brief import Brief
from ..core.errors import Refused
from ..workspace.commands.sandbox import sandbox_problem
from .settings import texts

if TYPE_CHECKING:
    from .engine import Engine

NEEDS_SANDBOX = (
    "Without a sandbox nothing can keep an installed agent read-only in your folder. "
    "Leave out read_only, so that it works in a worktree, and discard its changes."
)


def for_installed(engine: "Engine", brief: Brief, agent: Any, model: str | None) -> Brief:
    """`model` is the one that the user named, since our defaults mean nothing to it."""
    words = texts("agent", agent)
    if not (words and words[0].strip()) or any("\0" in word for word in words):
        raise ValueError('agent takes a name such as "opencode", or a command as a list.')
    in_run = brief.team and engine.record.ids(id=brief.team)
    unusable = {
        "data=": brief.data,
        "tools=": brief.functions,
        "team=": brief.team and not in_run,
        "resources=": brief.resources,
        "a role that limits its tools": brief.role and brief.role.tools is not None,
        f"the tier {model!r} as its model": model in TIERS,
    }
    for option in (option for option, given in unusable.items() if given):
        raise ValueError(
            f"An installed agent has its own tools and models, and cannot take {option}. "
            "Leave out either that or agent=."
        )
    if os.sep in words[0]:
        words = (os.path.abspath(os.path.expanduser(words[0])), *words[1:])
    command_line(words)
    if brief.read_only and (not engine.settings.sandbox or sandbox_problem()):
        raise Refused(NEEDS_SANDBOX)
    return replace(brief, agent=words, model=model)
