"""The agents known by name: how each starts, and what it needs from the user's home."""

import importlib.util
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import Refused, unknown
from ...workspace.commands.layer import script_folders


@dataclass(frozen=True)
class Profile:
    """Paths are relative to the home folder. With `/*`, it can add private files beside those."""

    command: tuple[str, ...] = ()
    package: str = ""  # on npm
    login: str = ""  # the command that signs in
    state: tuple[str, ...] = ()  # writable: it renews its login and keeps its sessions there
    settings: tuple[str, ...] = ()  # read-only: they can name programs to run later, unconfined
    variables: tuple[str, ...] = ()  # patterns of those that it gets although they are secret
    defaults: Mapping[str, str] = field(default_factory=dict)  # variables, unless the user set them


_GOOGLE = ("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
KNOWN = {
    "claude": Profile(
        ("claude-agent-acp",),
        "@agentclientprotocol/claude-agent-acp",
        "claude /login",
        state=(".claude",),
        settings=(
            *(".claude.json", ".claude/settings.json", ".claude/CLAUDE.md"),
            *(f".claude/{name}" for name in ("agents", "commands", "hooks", "plugins", "skills")),
        ),
        variables=("ANTHROPIC_*", "CLAUDE_*"),
    ),
    "codex": Profile(
        ("codex-acp",),
        "@agentclientprotocol/codex-acp",
        "codex login",
        state=(".codex",),
        settings=(".codex/config.toml", ".codex/AGENTS.md", ".codex/rules"),
        variables=("OPENAI_*", "CODEX_*"),
    ),
    "gemini": Profile(
        ("gemini", "--acp"),
        "@google/gemini-cli",
        "gemini",
        state=(".gemini",),
        settings=(".gemini/settings.json", ".gemini/GEMINI.md", ".gemini/extensions"),
        variables=(*_GOOGLE, "GOOGLE_APPLICATION_CREDENTIALS"),
    ),
    "opencode": Profile(
        ("opencode", "acp"),
        "opencode-ai",
        "opencode auth login",
        state=(".local/share/opencode",),
        settings=(".config/opencode/*", ".local/state/opencode/model.json"),
        variables=("OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_API_KEY", *_GOOGLE),
        # Left to itself it asks for none of these, and so no rule would be heard. It does not
        # pass on its own subagents' requests, so they would wait for ever.
        defaults={
            "OPENCODE_PERMISSION": '{"edit":"ask","bash":"ask","webfetch":"ask","task":"deny"}'
        },
    ),
}


def found() -> list[str]:
    return [name for name, profile in KNOWN.items() if _which(profile.command[0])]


def profile_of(agent: Sequence[str]) -> Profile:
    """A command line that runs a known agent has that agent's login."""
    if len(agent) == 1 and agent[0] in KNOWN:
        return KNOWN[agent[0]]
    words = {*agent, *(Path(word).name for word in agent[:2])}
    return next((p for p in KNOWN.values() if words & {p.command[0], p.package}), Profile())


def command_line(agent: Sequence[str]) -> list[str]:
    """With the program's full path. It is refused if anything that it needs is missing."""
    known = KNOWN.get(agent[0]) if len(agent) == 1 else None
    program, *arguments = known.command if known else agent
    if not (path := _which(program)):
        raise Refused(_missing(agent, known))
    if not importlib.util.find_spec("acp"):
        raise Refused(
            "Installed agents need the acp extra. "
            "Install it with: pip install 'agent-client-protocol>=1.2,<2'"
        )
    return [path, *arguments]


def _which(program: str) -> str | None:
    folders = os.pathsep.join(map(str, [*os.get_exec_path(), *script_folders()]))
    path = shutil.which(program, path=folders)
    return path and os.path.abspath(path)


def _missing(agent: Sequence[str], known: Profile | None) -> str:
    if known:
        return (
            f"agent={agent[0]!r} needs {known.command[0]}, which is not on this kernel's PATH. "
            f"Install it with: npm install -g {known.package}"
        )
    if len(agent) > 1 or os.sep in agent[0].partition(" ")[0]:
        return f"There is no program {agent[0]!r} to run {shlex.join(agent)}. Check its path."
    return f'{unknown("agent", agent[0], KNOWN)} Or give a command as a list: ["goose", "acp"].'
