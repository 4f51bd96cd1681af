"""Settings of git, pip and uv for commands: the user's own, without their logins."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

_LOGIN = re.compile(rb"(?<=://)[^/\s]+@|^[ \t]*(extraheader|password|token)\b.*$", re.I | re.M)
_INSTALLERS = (".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml")
# With the home folder hidden, `git status` needs these to agree with the user's.
_CARRIED = (
    r"^(core\.(autocrlf|eol|excludesfile|attributesfile)|filter\.lfs\..*|user\.(name|email))$"
)
_TRANSPORTS = ("file", "git", "ssh", "http", "https")


class Settings:
    """Written once, before the first command."""

    def __init__(self, project: Path, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        self.top = project  # of its repository
        self.readable: list[Path] = []
        self.variables: dict[str, str] = {}
        self._git_folder: Path | None = None
        top = _git(project, "rev-parse", "--show-toplevel").removesuffix("\n")
        # A repository of dot files in the home folder is no part of the projects below it.
        if top and (Path(top) == project or Path(top) != Path.home().resolve()):
            common = _git(project, "rev-parse", "--git-common-dir").removesuffix("\n")
            self.top, self._git_folder = Path(top), (project / common).resolve()
            self.readable.append(self._git_folder)
            self.variables = self._write_git_settings(project)

    def tracked(self, files: Sequence[Path]) -> set[Path]:
        """Those of the files that git tracks."""
        inside = [str(file) for file in files if self.top in file.parents]
        if not (inside and self._git_folder):
            return set()
        listed = _git(self.top, "--literal-pathspecs", "ls-files", "-z", "--", *inside)
        return {self.top / name for name in listed.split("\0")[:-1]}

    def _write_git_settings(self, project: Path) -> dict[str, str]:
        """They hold for the project's repository alone, so tests may push to one they made."""
        listed = _git(project, "config", "--null", "--get-regexp", _CARRIED).split("\0")[:-1]
        values = dict(entry.partition("\n")[::2] for entry in listed)
        user_files = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
        for key, default in (
            ("core.excludesfile", "ignore"),
            ("core.attributesfile", "attributes"),
        ):
            values[key] = os.path.expanduser(values.get(key, str(user_files / default)))
            if (path := Path(values[key])).is_absolute() and os.path.isfile(path):
                self.readable.append(path)
        values |= {f"protocol.{name}.allow": "never" for name in _TRANSPORTS}
        values |= {"protocol.allow": "never", "core.fsmonitor": "false", "gc.auto": "0"}
        file = self._folder / "gitconfig"
        file.write_bytes(os.fsencode("".join(_git_line(*item) for item in values.items())))
        pattern = re.sub(r"[][*?\\]", r"\\\g<0>", str(self._git_folder))
        variables = {"GIT_CONFIG_COUNT": "2"}
        for index, end in enumerate(("", "/")):  # the checkout itself, and its worktrees
            variables[f"GIT_CONFIG_KEY_{index}"] = f"includeIf.gitdir:{pattern}{end}.path"
            variables[f"GIT_CONFIG_VALUE_{index}"] = str(file)
        return variables

    def without_logins(self) -> dict[Path, Path]:
        """A clean copy of each settings file in the sandbox's sight that holds a login."""
        files = [Path("/etc/pip.conf"), Path("/etc/uv/uv.toml"), Path("/etc/gitconfig")]
        if self._git_folder:
            files += _repository_settings(self._git_folder)
        copies = {}
        for file in files:
            content = _read(file)
            if (clean := _LOGIN.sub(b"", content)) != content:
                copy = self._folder / f"clean-{hash(clean):x}"
                if not copy.exists():
                    copy.write_bytes(clean)
                copies[file.resolve()] = copy
        return copies


def furnish(home: Path) -> None:
    """Make the sandbox's home folder, so that installs use the user's package index."""
    if home.exists():
        return
    home.mkdir()
    for name in _INSTALLERS:
        if content := _read(Path.home() / name):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(_LOGIN.sub(b"", content))


def _repository_settings(git_folder: Path) -> list[Path]:
    found, folders = [git_folder / "config"], [git_folder / "modules"]
    while folders:
        for folder in folders.pop().glob("*/"):
            if (folder / "HEAD").is_file():
                found += _repository_settings(folder)
            else:
                folders.append(folder)
    return found


def _git_line(key: str, value: str) -> str:
    section, _, name = key.rpartition(".")
    header = '{} "{}"'.format(*section.split(".", 1)) if "." in section else section
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'[{header}]\n\t{name} = "{escaped}"\n'


def _git(project: Path, *arguments: str) -> str:
    """What git prints in the user's own checkout; nothing if there is no git or repository."""
    if not shutil.which("git"):
        return ""
    command = ["git", "-C", str(project), *arguments]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True
    )
    return os.fsdecode(done.stdout)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
