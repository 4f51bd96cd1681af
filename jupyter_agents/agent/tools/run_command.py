import re
from typing import Annotated

from msgspec import Meta, Struct

from ...core.errors import ToolError
from ...core.requests import Action, Risk
from ...core.secrets import is_fixture, is_secret_file
from ...workspace.base import Workspace
from .. import bash
from ..tool import Call, Result, tool

_MAX_SECONDS = 3600
_STORED = re.compile(r"(?!-)[^\s:]*:(?![!^(\s])(?:\d:)?(.+)")  # as in HEAD~1:.env


class Arguments(Struct):
    command: str
    timeout: Annotated[float, Meta(gt=0, le=_MAX_SECONDS)] = 120
    network: bool = False
    outside_sandbox: bool = False


@tool(Arguments)
async def run_command(arguments: Arguments, call: Call) -> Result:
    """Run a shell command in the workspace's root, with the project's Python. Each call is a new
    shell with no stdin; whatever it starts ends with it, or after `timeout` seconds. The sandbox
    allows writes only in the workspace and $TMPDIR, and no network. Set `network` to download or
    install, and `outside_sandbox` only if the sandbox blocked something essential: both need the
    user's approval. Do not commit, stash or push: your changes are saved for you.
    """
    command, workspace = arguments.command, call.workspace
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty or holds a NUL character. Give a shell command.")
    await workspace.locate(".")  # which inputs are live is known once the whole folder is in place
    wants = {"network": arguments.network, "outside_sandbox": arguments.outside_sandbox}
    await call.permit(action_for(workspace, command, **wants))
    done = await workspace.run(
        command,
        timeout=arguments.timeout,
        network=arguments.network,
        sandbox=not arguments.outside_sandbox,
    )
    if done.exit_code is None:
        end = f"[Stopped after {arguments.timeout:g} seconds. Do less, or raise the timeout.]"
    else:
        end = f"[exit code {done.exit_code}]"
    text = f"{done.output.rstrip()}\n{end}".lstrip("\n")
    display = {"command": command, "exit_code": done.exit_code}
    return Result(text, display, is_error=done.exit_code != 0)


def action_for(
    workspace: Workspace, command: str, *, network: bool = False, outside_sandbox: bool = False
) -> Action:
    """A model's command, as permissions see it."""
    note = workspace.unsandboxed
    risks: dict[Risk, object] = {
        "unsandboxed": note,
        "leave_sandbox": outside_sandbox and not note,
        "network": network,
        "secret": _shows_secret(command),
    }
    taken = tuple(risk for risk, holds in risks.items() if holds)
    return Action("run_command", "command", command, taken, note=note or "")


def _shows_secret(command: str) -> bool:
    """The sandbox hides a secret file, but not what git has stored of it."""
    runs = bash.parse(command).runs if "git" in command else ()
    for words in (run.words for run in runs if "git" in run.programs):
        stored = [found[1] for found in map(_STORED.fullmatch, words) if found]
        paths = words if {"blame", "annotate"}.intersection(words) else stored
        if any(is_secret_file(path) and not is_fixture(path) for path in paths):
            return True
    return False
