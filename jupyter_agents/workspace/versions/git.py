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
            code, output, errors = _finish(self._start(arguments), arguments[0], input)
            if code in ok:
                return output
            if b".lock': File exists" not in errors or time.monotonic() > deadline:
                raise _failure(arguments[0], code, errors)
            time.sleep(0.02)

    def together(self, *commands: Sequence[str]) -> list[bytes]:
        """What each prints. They run side by side, so they must only read."""
        running = [(self._start(command), command[0]) for command in commands]
        ended = [(verb, *_finish(process, verb, b"")) for process, verb in running]
        for verb, code, _, errors in ended:
            if code:
                raise _failure(verb, code, errors)
        return [output for _, _, output, _ in ended]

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

    def _start(self, arguments: Sequence[str]) -> Any:
        import git  # GitPython cannot be imported where git is missing

        command = ["git", "-C", str(self._folder), *(p for s in _INERT for p in ("-c", s))]
        environment = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        if self._index:
            environment["GIT_INDEX_FILE"] = str(self._index)
        if stray := [name for name in _AIMING if name in os.environ and name not in environment]:
            command = ["env", *(f"-u{name}" for name in stray), *command]
        runner: Any = git.Git()
        # In its own session, git outlives an interrupt or a kill, and so leaves no lock behind.
        return runner.execute(
            [*command, *self._options, *arguments],
            istream=subprocess.PIPE,
            as_process=True,
            env=environment,
            start_new_session=True,
        )


def _finish(started: Any, verb: str, input: bytes) -> tuple[int, bytes, bytes]:
    try:
        output, errors = started.proc.communicate(input, TIMEOUT)
    except subprocess.TimeoutExpired:
        os.killpg(started.proc.pid, signal.SIGTERM)
        raise GitError(f"git {verb} took more than {TIMEOUT} seconds.") from None
    return started.proc.returncode, output, errors


def _failure(verb: str, code: int, errors: bytes) -> GitError:
    reason = errors.decode(errors="replace").strip()
    return GitError(f"git: {reason or f'{verb} ended with code {code}'}")
