"""Starting an agent's program in the sandbox, with the network and its own login."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ...workspace.commands.settings import furnish
from ...workspace.local import LocalWorkspace
from ...workspace.shell import Process
from .catalog import Profile, command_line, profile_of

# The variables with which people move what would be in their home folder.
_MOVED = {
    ".config": "XDG_CONFIG_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
    ".claude": "CLAUDE_CONFIG_DIR",
    ".codex": "CODEX_HOME",
}


async def start(workspace: LocalWorkspace, agent: Sequence[str], access: Sequence[str]) -> Process:
    """`access` holds further paths and names of variables that the user gives to agents."""
    profile = profile_of(agent)
    paths = [Path(entry).expanduser() for entry in access if is_path(entry)]
    patterns = [*profile.variables, *(entry for entry in access if not is_path(entry))]
    passed = {k: v for k, v in os.environ.items() if any(fnmatchcase(k, p) for p in patterns)}
    variables = {**profile.defaults, **passed}
    readable: list[Path] = []
    writable: list[Path] = []

    def prepare() -> list[str]:
        argv = command_line(agent)
        if not workspace.unsandboxed:
            home = workspace.checkout.scratch.resolve() / "agent"
            _make_home(home, profile, paths)
            variables["HOME"] = str(home)
            readable.extend(map(_in_users_home, profile.settings))
            readable.extend([*_installation(argv[0]), *_files([*argv[1:], *passed.values()])])
            writable.extend([home, *map(_in_users_home, profile.state), *paths])
        return argv

    await workspace.checkout.ready()
    argv = await asyncio.to_thread(prepare)
    return await workspace.shell.start(
        argv, network=True, readable=readable, writable=writable, env=variables, pipes=True
    )


def is_path(entry: str) -> bool:
    return entry.startswith(("/", "~"))


def _in_users_home(name: str) -> Path:
    for folder, variable in _MOVED.items():
        if Path(name).is_relative_to(folder) and os.path.isabs(os.environ.get(variable, "")):
            return os.environ[variable] / Path(name).relative_to(folder)
    return Path.home() / name


def _make_home(home: Path, profile: Profile, paths: Sequence[Path]) -> None:
    """A home folder of its own, with links to the few parts of the user's that it may see."""
    furnish(home)
    parts = {name: _in_users_home(name) for name in (*profile.state, *profile.settings)}
    parts |= {str(p.relative_to(Path.home())): p for p in paths if Path.home() in p.parents}
    for name, source in parts.items():
        place = home / name
        # A link on the way, ours or the agent's own, would lead this out of its home.
        if source.exists() and place.resolve() == place and not place.exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            if name in profile.settings and source.is_file():
                shutil.copy(source, place)  # agents rewrite these as they start
            else:
                place.symlink_to(source)


def _installation(program: str) -> Iterator[Path]:
    """The program, and the libraries that npm or a virtual environment keeps around it."""
    yield Path(program)
    for path in (Path(program), Path(program).resolve()):
        yield from (folder for folder in path.parents if folder.name == "node_modules")
        if (path.parent.parent / "pyvenv.cfg").is_file():
            yield path.parent.parent


def _files(words: Sequence[str]) -> Iterator[Path]:
    for word in words:
        if os.path.isabs(word) and os.path.isfile(word):
            yield from _installation(word)
