"""The environment variables that commands get."""

import os
import re
import site
from pathlib import Path

from ...core.secrets import is_secret_variable
from .layer import Layer, script_folders

# They lead to the kernel, the user's checkout or their environment, or they run start-up files.
_DROPPED = re.compile(
    r"JUPYTER|IPY|KERNEL_|PYDEVD|PYTEST_(CURRENT|XDIST|VERSION)|GIT_(?!SSL_|EXEC_PATH|CONFIG_(GLOBAL|"
    r"SYSTEM|NOSYSTEM))|(BASH_ENV|ENV|CDPATH|OLDPWD|PYTHONSTARTUP|MPLBACKEND|FORCE_COLOR|CLICOLOR"
    r"(_FORCE)?|PIP_(USER|TARGET|PREFIX|ROOT|PYTHON)|UV_(SYSTEM_PYTHON|PYTHON))$"
)
# They name places that the sandbox hides or keeps read-only.
_DROPPED_IN_SANDBOX = re.compile(
    r"XDG_|DBUS_|SSH_|GPG_|GIT_CONFIG_GLOBAL|(WAYLAND_)?DISPLAY$|MPLCONFIGDIR$|TE?MP$"
    r"|(PIP|UV|NUMBA|RUFF|MYPY|npm_config)_(?i:CACHE)"
)
_UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PYTHONUNBUFFERED": "1",
    # Python takes cached bytecode as current after an edit of the same size in the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
}


def for_commands(root: Path, scratch: Path, layer: Layer) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.copy().items()
        if not is_secret_variable(name, value) and not _DROPPED.match(name)
    }
    path = [scratch / "bin", layer.python.parent, *script_folders(), *os.get_exec_path()]
    python_path = filter(None, [str(layer.startup), kept.get("PYTHONPATH")])
    return {
        **kept,
        **_UNATTENDED,
        "PWD": str(root),
        "PATH": os.pathsep.join(dict.fromkeys(map(str, path))),
        "PYTHONPATH": os.pathsep.join(python_path),
        "PYTHONUSERBASE": site.getuserbase(),
        "VIRTUAL_ENV": str(layer.prefix),
        "UV_PROJECT_ENVIRONMENT": str(layer.prefix),
        "UV_PYTHON": str(layer.python),  # even after `source .venv/bin/activate`
    }


def for_sandbox(
    variables: dict[str, str], home: Path, temp: Path, *, network: bool
) -> dict[str, str]:
    kept = {name: value for name, value in variables.items() if not _DROPPED_IN_SANDBOX.match(name)}
    kept |= {"HOME": str(home), "TMPDIR": str(temp)}
    kept.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    # Without this, `uv run pytest` would fail trying to download what is installed already.
    return kept if network else kept | {"UV_NO_SYNC": "1"}
