"""Starting an agent's program in the sandbox, with the network and its own login."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ...workspace.commands.settings import furnish
from ...workspace.commands.shell import Process
from ...workspace.local import LocalWorkspace
from .catalog import command_line, profile_of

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
    paths = [Path(entry).expanduser() for entry in access if _is_path(entry)]
    patterns = [*profile.variables, *(entry for entry in access if not _is_path(entry))]
    passed = {k: v for k, v in os.environ.items() if any(fnmatchcase(k, p) for p in patterns)}
    variables = {**profile.defaults, **passed}
    readable: list[Path] = []
    writable: list[Path] = []

    def prepare() -> list[str]:
        argv = command_line(agent)
        if not workspace.unsandboxed:
            home = workspace.checkout.scratch.resolve() / "agent"
            settings, state = _in_users_home(profile.settings), _in_users_home(profile.state)
            given = {p.relative_to(Path.home()): p for p in paths if Path.home() in p.parents}
            _make_home(home, state | given, settings)
            variables["HOME"] = str(home)
            readable.extend([*settings.values(), *_files([*argv, *passed.values()])])
            writable.extend([home, *state.values(), *paths])
        return argv

    await workspace.checkout.ready()
    argv = await asyncio.to_thread(prepare)
    return await workspace.shell.start(
        argv, network=True, readable=readable, writable=writable, env=variables, pipes=True
    )


def _is_path(entry: str) -> bool:
    return entry.startswith(("/", "~"))


def _in_users_home(patterns: Sequence[str]) -> dict[Path, Path]:
    """What there is of them: where each is by default, and where this user has it."""
    found: dict[Path, Path] = {}
    for name in map(Path, patterns):
        place = Path.home() / name
        for folder, variable in _MOVED.items():
            if name.is_relative_to(folder) and os.path.isabs(os.environ.get(variable, "")):
                place = os.environ[variable] / name.relative_to(folder)
        if name.name == "*":
            found |= {name.with_name(path.name): path for path in place.parent.glob("*")}
        elif place.exists():
            found[name] = place
    return found


def _make_home(home: Path, state: dict[Path, Path], settings: dict[Path, Path]) -> None:
    """A home folder of its own, with links to the few parts of the user's that it may see."""
    furnish(home)
    for name, source in (state | settings).items():
        place = home / name
        # A link on the way, ours or the agent's own, would lead this out of its home.
        if place.parent.resolve() != place.parent or place.is_dir():
            continue
        place.parent.mkdir(parents=True, exist_ok=True)
        place.unlink(missing_ok=True)
        if name in settings and place.parent == home:
            shutil.copy(source, place)  # it keeps counters there too, and must be able to write
        else:
            place.symlink_to(source)


def _files(words: Sequence[str]) -> Iterator[Path]:
    """The files named, and the libraries that npm or a virtual environment keeps around them."""
    for file in (Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)):
        yield file
        for path in (file, file.resolve()):
            yield from (folder for folder in path.parents if folder.name == "node_modules")
            if (path.parent.parent / "pyvenv.cfg").is_file():
                yield path.parent.parent
