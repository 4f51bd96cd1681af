"""A workspace's own Python environment: a writable venv through which the kernel's shows."""

import os
import re
import shlex
import shutil
import site
import sys
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path

from . import startup

_MODULE = "_jupyter_agents_startup"
_PYTHON_SCRIPT = re.compile(rb"#![^\n]*python|#!/bin/sh\n'''exec'")


class Layer:
    def __init__(self, project: Path, root: Path, scratch: Path) -> None:
        self._project, self._root = project, root
        self.writable = scratch / "python"
        self.prefix = self.writable / "venv"  # one level down, since uv may replace it whole
        self.python = self.prefix / "bin" / "python"
        self.startup = scratch / "startup"

    def create(self) -> None:
        """Make it, unless it is there already with what the instance has installed."""
        folders = [self._project, self._root, self.prefix, Path(sys.prefix).resolve()]
        sites = [str(folder) for folder in _sites()]
        source = Path(startup.__file__).read_text("utf-8")
        source += f"\nstart(*{[str(folder) for folder in folders]!a}, {sites!a})\n"
        module = self.startup / f"{_MODULE}.py"
        if module.exists() and module.read_text("utf-8") == source:
            return
        # Commands could leave links in an old one, which must not be written through.
        shutil.rmtree(self.writable, ignore_errors=True)
        self.writable.mkdir()
        venv.EnvBuilder(symlinks=True).create(self.prefix)
        self._write_paths(sites)
        self._write_launchers()
        self.startup.mkdir(exist_ok=True)
        hook = f"import {_MODULE}\n{_MODULE}.run_shadowed_sitecustomize()\n"
        (self.startup / "sitecustomize.py").write_text(hook)
        module.write_text(source, "utf-8")

    def _write_paths(self, sites: list[str]) -> None:
        # A venv that uv made has no pip, and the next one on PATH would install elsewhere.
        spare_pip = Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl")
        # The workspace leads, since the kernel's packages may hold an installed copy of it.
        folders: list[str | Path] = [self._root, *sites, *spare_pip, self.startup]
        lines = [*folders, f"import {_MODULE}"]
        packages = sysconfig.get_path("purelib", "venv", {"base": str(self.prefix)})
        Path(packages, "zz-jupyter-agents.pth").write_bytes(b"\n".join(map(os.fsencode, lines)))

    def _write_launchers(self) -> None:
        """Have the kernel's scripts, such as pytest, run on this Python."""
        launchers = {
            script.name: shlex.quote(str(script))
            for folder in reversed(script_folders())
            for script in folder.glob("*")
            if _is_python_script(script)
        }
        launchers |= dict.fromkeys(("pip", "pip3", f"pip3.{sys.version_info.minor}"), "-m pip")
        for name, what in launchers.items():
            file = self.python.with_name(name)
            if not os.path.lexists(file):
                line = f'exec {shlex.quote(str(self.python))} {what} "$@"'
                file.write_bytes(os.fsencode(f"#!/bin/sh\n{line}\n"))
                file.chmod(0o755)


def script_folders() -> list[Path]:
    folders = [Path(sysconfig.get_path("scripts"))]
    return [Path(site.getuserbase(), "bin"), *folders] if site.ENABLE_USER_SITE else folders


def installation() -> list[Path]:
    """The kernel's Python and its packages."""
    prefixes = (sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix, sys.executable)
    libraries = Path(sysconfig.get_config_var("LIBDIR") or sys.base_prefix)
    return [*map(Path, prefixes), libraries, *_sites(), *script_folders()]


def editable_sources() -> list[Path]:
    """The folders of source code that the kernel's environment points at."""
    found = [Path(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    for folder in _sites():
        for file in folder.glob("*.pth"):
            with suppress(OSError):
                lines = os.fsdecode(file.read_bytes()).splitlines()
                found += [folder / x for x in lines if x and not x.startswith(("import", "#"))]
    for to in (to for table in startup.finder_tables() for to in table.values()):
        for path in map(Path, [to] if isinstance(to, str) else to):
            found += [path.parent] if path.name == "__init__.py" else [path, Path(f"{path}.py")]
    for build in filter(None, map(startup.meson_build, sys.meta_path)):
        with suppress(OSError):
            source = startup.meson_info(build, "meson-info")["directories"]["source"]
            found += [Path(build), Path(source)]
    return [path for path in found if path.is_absolute()]


def _sites() -> list[Path]:
    named = (path for path in sys.path if path.endswith(("site-packages", "dist-packages")))
    return list(dict.fromkeys(Path(path).resolve() for path in named))


def _is_python_script(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as content:
        return bool(_PYTHON_SCRIPT.match(content.read(300)))
    return False
