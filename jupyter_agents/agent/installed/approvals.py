"""What an installed agent asks permission for, as the actions that our rules decide."""

import asyncio
import json
import os

from ...core.errors import ToolError
from ...core.requests import Action, Risk
from ...workspace.access.paths import below
from ...workspace.base import Workspace
from ..tools.reading import risks_of
from .steps import EDITS, Step

_REACH = "An installed agent runs this itself, with the network and its own login in reach."


async def actions_of(step: Step, workspace: Workspace) -> list[Action]:
    """All must be allowed. What can never be allowed raises `ToolError`."""
    note = workspace.unsandboxed or _REACH
    risks: tuple[Risk, ...] = ("unsandboxed",) if workspace.unsandboxed else ("external",)
    if step.kind == "think":
        return []
    if step.kind == "execute":
        return [Action(step.tool, "command", step.command, risks, note=note)]
    if step.kind in EDITS and step.paths:
        edits = [await _edit(step, path, workspace) for path in step.paths]
        step.shown_diff = "".join(edit.diff for edit in edits)
        return edits
    if step.kind in ("read", "search") and step.paths:
        places = [await workspace.locate(path) for path in step.paths]
        return [Action("read_file", "read", place.path, risks_of(place)) for place in places]
    if step.kind == "fetch":
        return [Action(step.tool, "call", step.subject, ("network",))]
    subject = f"{step.title} {json.dumps(step.given, ensure_ascii=False)}"
    return [Action(step.tool, "call", subject, risks, note=note)]


async def _edit(step: Step, path: str, workspace: Workspace) -> Action:
    location = await workspace.locate(path, writing=True)
    # Our own tools would steer such a write into the workspace; the agent makes it as it stands.
    if not below(os.path.realpath(os.path.join(step.root, path)), step.root):
        raise ToolError(f"{path} is outside your workspace. You can write only in {step.root}.")
    diff = await asyncio.to_thread(step.diff, path)
    return Action(step.tool, "edit", location.path, diff=diff, note="" if diff else step.title)
