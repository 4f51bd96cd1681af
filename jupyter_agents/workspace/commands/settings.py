"""Settings of git, pip and uv for commands: the user's own, without their logins."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...store.files import write_whole
from .users_git import git

_LOGIN = re.compile(rb"(?<=://)[^/\s]+@|^[ \t]*(extraheader|password|token)\b.*$", re.I | re.M)
_INSTALLERS = (".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml")
# With the home folder hidden, `git status` needs these to agree with the user's.
_CARRIED = (
    r"^(core\.(autocrlf|eol|excludesfile|attributesfile)|filter\.lfs\..*|user\.(name|email))$"
)
_TRANSPORTS = ("file", "git", "ssh", "http", "https")


class Settings:
    """Written once, before the first command."""

    def __init__(self, project: Path, folder: Path, temp: Path) -> None:
        self._folder, self._temp = folder, temp
        folder.mkdir(exist_ok=True)
        self.top = project  # of its repository
        self.readable: list[Path] = []
        self.variables: dict[str, str] = {}
        self.git_folder: Path | None = None
        top = git(project, "rev-parse", "--show-toplevel")
        # A repository of dot files in the home folder is no part of the projects below it.
        if top and (Path(top) == project or Path(top) != Path.home().resolve()):
            common = git(project, "rev-parse", "--git-common-dir")
            self.top, self.git_folder = Path(top), (project / common).resolve()
            self.readable.append(self.git_folder)
            self.variables = self._write_git_settings(project)

    def _write_git_settings(self, project: Path) -> dict[str, str]:
        """They hold for the project's repository alone, so tests may push to one they made."""
        listed = git(project, "config", "--null", "--get-regexp", _CARRIED).split("\0")[:-1]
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
        common, temp = (
            re.sub(r"[][*?\\]", r"\\\g<0>", str(folder)) for folder in (self.git_folder, self._temp)
        )
        # The user's checkout, its worktrees, and the private stand-in that commands get.
        patterns = (common, f"{common}/", f"{temp}/git-*")
        variables = {"GIT_CONFIG_COUNT": str(len(patterns))}
        for index, pattern in enumerate(patterns):
            variables[f"GIT_CONFIG_KEY_{index}"] = f"includeIf.gitdir:{pattern}.path"
            variables[f"GIT_CONFIG_VALUE_{index}"] = str(file)
        return variables

    def out_of_diffs(self, names: Collection[str]) -> dict[Path, Path]:
        """A stand-in for git's `info` folder, by which it takes these paths for binary."""
        if not (self.git_folder and names):
            return {}
        info, copy = self.git_folder / "info", self._folder / "info"
        with suppress(OSError):  # the sandbox can only cover a folder that is there
            info.mkdir(exist_ok=True)
        globs = (re.sub(r"[^\w/.-]+", "*", name, flags=re.ASCII) for name in sorted(names))
        ours = "".join(f"\n/{glob} -diff\n/{glob}/** -diff\n" for glob in globs).encode()
        for name, more in (("attributes", ours), ("exclude", b""), ("sparse-checkout", b"")):
            write_whole(copy / name, _read(info / name) + more)
        return {info.resolve(): copy} if info.is_dir() else {}

    def without_logins(self) -> dict[Path, Path]:
        """A clean copy of each settings file in the sandbox's sight that holds a login."""
        files = [Path("/etc/pip.conf"), Path("/etc/uv/uv.toml"), Path("/etc/gitconfig")]
        if self.git_folder:
            files += _repository_settings(self.git_folder)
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


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
