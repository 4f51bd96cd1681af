"""Running git so that it never prompts, and never runs what an instance wrote."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import Refused
from .store import Site

TIMEOUT = 600
LOCK_PATIENCE = 3.0  # editors hold the index's lock for moments

_AIMING = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"),
    *("GIT_NAMESPACE", "GIT_PREFIX"),
)
_INERT = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false")
_PRIVATE_INDEX = (
    *("core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false"),
    *("core.untrackedCache=false", "core.ignoreStat=false", "core.safecrlf=false"),
)


class GitError(Refused):
    """Git's own reason for a failure."""


def has_git() -> bool:
    return shutil.which("git") is not None


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class Git:
    """Git in one folder, with fixed options."""

    def __init__(
        self, folder: Path, options: Sequence[str] = (), index: Path | None = None
    ) -> None:
        self._folder = folder
        self._options = options
        self._index = index

    def __call__(self, *arguments: str, input: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        deadline = time.monotonic() + LOCK_PATIENCE
        while True:
            code, output, errors = self._run(arguments, input)
            if code in ok:
                return output
            reason = errors.decode(errors="replace").strip()
            if ".lock': File exists" not in reason or time.monotonic() > deadline:
                raise GitError(f"git: {reason or f'{arguments[0]} ended with code {code}'}")
            time.sleep(0.02)

    def text(self, *arguments: str, ok: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self(*arguments, ok=ok)).removesuffix("\n")

    def at(self, site: Site, git_dir: Path, settings: Sequence[str]) -> "Git":
        """Git on a site. Its `.git` file is never consulted, since an instance can rewrite it."""
        options = [f"--git-dir={git_dir}", f"--work-tree={site.files}"]
        options += [part for s in (*_PRIVATE_INDEX, *settings) for part in ("-c", s)]
        return Git(site.files, options, site.index)

    def filters(self) -> dict[str, str]:
        """The user's filter commands, each made to run in this folder whatever the work tree.

        In a workspace, `python -m nbstripout` or `./clean.sh` would run the instance's code.
        """
        found = self(
            "config", "-z", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$", ok=(0, 1)
        )
        leave = f"unset {' '.join(_AIMING)}; cd {shlex.quote(str(self._folder))} || exit; "
        commands = dict(line.partition("\n")[::2] for line in split(found))
        return {
            key: (leave if key.endswith(".process") else leave.replace("%", "%%")) + command
            for key, command in commands.items()
            if command
        }

    def _run(self, arguments: Sequence[str], input: bytes) -> tuple[int, bytes, bytes]:
        import git  # GitPython cannot be imported where git is missing

        command = ["git", "-C", str(self._folder), *(p for s in _INERT for p in ("-c", s))]
        environment = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        if self._index:
            environment["GIT_INDEX_FILE"] = str(self._index)
        if stray := [name for name in _AIMING if name in os.environ and name not in environment]:
            command = ["env", *(f"-u{name}" for name in stray), *command]
        runner: Any = git.Git()
        # In its own session, git outlives an interrupt or a kill, and so leaves no lock behind.
        started = runner.execute(
            [*command, *self._options, *arguments],
            istream=subprocess.PIPE,
            as_process=True,
            env=environment,
            start_new_session=True,
        )
        try:
            output, errors = started.proc.communicate(input, TIMEOUT)
        except subprocess.TimeoutExpired:
            os.killpg(started.proc.pid, signal.SIGTERM)
            raise GitError(f"git {arguments[0]} took more than {TIMEOUT} seconds.") from None
        return started.proc.returncode, output, errors
