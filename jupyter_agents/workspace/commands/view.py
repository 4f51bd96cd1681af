"""What a sandboxed program sees of the file system."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ...core.secrets import is_secret_file
from ...store.home import user_home
from . import layer, secret_files

Access = Literal["hidden", "read", "write"]

_PRIVATE = (
    *("/home", "/root", "/Users", "/tmp", "/var/tmp", "/run", "/var/run"),
    *("/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/etc/jupyterhub"),
)
_NAMED_PRIVATE = (
    *("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "JUPYTER_CONFIG_DIR"),
    *("ANTHROPIC_CONFIG_DIR", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE"),
    *("KUBECONFIG", "NETRC", "PGPASSFILE", "HF_TOKEN_PATH"),
)
_SYSTEM = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver", "/home/linuxbrew")
_TOOLCHAINS = ("LD_LIBRARY_PATH", "CONDA_PREFIX", "SPACK_ROOT", "CUDA_HOME", "JAVA_HOME", "GOROOT")
_CERTIFICATES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
)


@dataclass
class View:
    """Each path has the access of the nearest entry at or above it, and else is read-only."""

    folder: Path  # where the program starts
    temp: Path
    entries: dict[Path, Access] = field(default_factory=dict)  # by real path
    links: dict[Path, str] = field(default_factory=dict)  # on the way to what is shown
    copies: dict[Path, Path] = field(default_factory=dict)  # shown in place of a file

    def add(self, access: Access, paths: Iterable[Path]) -> None:
        """Where one path is added twice, the later access holds."""
        for path in paths:
            if os.path.exists(path) and (real := path.resolve()) != real.parent:
                self.entries[real] = access
                if access != "hidden":
                    self._note_links(path)

    def _note_links(self, path: Path) -> None:
        for step in (*reversed(path.parents), path):
            if step.is_symlink() and (link := step.parent.resolve() / step.name) not in self.links:
                self.links[link] = os.readlink(link)
                self._note_links(link.parent / self.links[link])

    def around(self, path: Path) -> Access:
        """The access of the folder that holds a path."""
        return next((self.entries[up] for up in path.parents if up in self.entries), "read")

    def changes(self) -> list[tuple[Path, Access]]:
        """Hidden folders, and the entries that differ from what is around them, outermost first."""
        return [
            (path, access)
            for path, access in sorted(self.entries.items())
            if access != self.around(path) or (access == "hidden" and os.path.isdir(path))
        ]

    def hide_the_private(self, inputs: Iterable[Path]) -> None:
        """Hide the user's own folders, but for the programs in them and for `inputs`."""
        from jupyter_core.paths import jupyter_runtime_dir

        self.add("read", [*map(Path, _SYSTEM), *_named_by(_CERTIFICATES), *_programs()])
        self.add("read", [*layer.installation(), *layer.editable_sources(), *inputs])
        folders = (*_PRIVATE, tempfile.gettempdir(), jupyter_runtime_dir())
        self.add("hidden", [Path.home(), *map(Path, folders), *_named_by(_NAMED_PRIVATE)])
        self.add("read", self._linked_programs())
        self.add("hidden", [user_home(), *_connection_files()])

    def _linked_programs(self) -> list[Path]:
        """Those that a private folder on PATH, such as ~/bin, only links to."""
        private = {path for path, access in self.entries.items() if access == "hidden"}
        folders = (path for path in _on_path() if private.intersection(path.resolve().parents))
        links = (path for folder in folders for path in folder.glob("*") if os.path.islink(path))
        return [
            link
            for link in links
            if os.path.isfile(link)
            and os.access(link, os.X_OK)
            and self.around(real := link.resolve()) == "hidden"
            and not is_secret_file(str(real))
        ]

    def secrets_in(self, folders: Iterable[Path]) -> list[Path]:
        tops = {folder.resolve() for folder in folders if os.path.isdir(folder)}
        tops = {top for top in tops if self.around(top / "any") == "read"}
        skip = {str(path) for path in tops}
        skip |= {str(path) for path, access in self.entries.items() if access != "read"}
        named = (top for top in tops if not is_secret_file(f"{top.name}/any"))
        return [found for top in named for found in secret_files.find(top, skip)]


def sockets() -> Iterator[Path]:
    """The Unix sockets that servers listen on. A read-only mount does not stop a connection."""
    try:
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    except OSError:
        return
    for name in {line.partition(" /")[2] for line in table.splitlines()} - {""}:
        with suppress(OSError):
            if stat.S_ISSOCK(os.stat(f"/{name}").st_mode):
                yield Path("/", name).resolve()


def _on_path() -> Iterator[Path]:
    return filter(Path.is_absolute, map(Path, os.get_exec_path()))


def _programs() -> Iterator[Path]:
    """The folders on PATH, with the libraries that installers put beside them."""
    for folder in _on_path():
        yield folder
        if folder.name == "bin" and folder.parent != Path.home():
            yield from (folder.with_name(name) for name in ("lib", "libexec"))
    yield from (Path.home() / name for name in (".rustup", ".pyenv/versions"))
    yield from (Path.home() / ".local/share" / name for name in ("uv/tools", "uv/python", "pipx"))
    yield from _named_by(_TOOLCHAINS)


def _named_by(variables: Iterable[str]) -> list[Path]:
    values = (os.environ.get(name, "").split(os.pathsep) for name in variables)
    return [Path(path) for paths in values for path in paths if os.path.isabs(path)]


def _connection_files() -> list[Path]:
    """This kernel's, which holds the key to running code in it, wherever it was put."""
    from traitlets.config import Application

    application = Application.instance() if Application.initialized() else None
    file = getattr(application, "abs_connection_file", None)
    return [Path(file)] if file and os.path.isfile(file) else []
