"""Which servers there are: `Project(mcp=...)` and the project's `.mcp.json`."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

FILE = ".mcp.json"
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class Server(msgspec.Struct, frozen=True):
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    disabled: bool = False

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a `command` or a `url`")
        if not all(re.fullmatch(r"\w+", name) for name in self.env):
            raise ValueError("`env` has a name that no variable can have")

    @property
    def subject(self) -> str:
        """All that a person approves. Variables stay unexpanded, since they hold secrets."""
        if self.url:
            return shlex.join([self.url, *(f"{k}: {v}" for k, v in self.headers.items())])
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
        return " ".join([*settings, shlex.join([self.command, *self.args])])

    def expanded(self) -> "Server":
        return msgspec.structs.replace(
            self,
            command=_expand(self.command),
            args=tuple(map(_expand, self.args)),
            env={name: _expand(value) for name, value in self.env.items()},
            url=_expand(self.url),
            headers={name: _expand(value) for name, value in self.headers.items()},
        )


def from_setting(configured: Mapping[str, Any]) -> dict[str, Server]:
    if not isinstance(configured, Mapping):
        raise TypeError("mcp= takes a dict such as {'git': {'command': 'mcp-server-git'}}.")
    entries = configured.get("mcpServers", configured)
    return {name: _server(name, entry) for name, entry in entries.items()}


def from_project(root: Path) -> tuple[dict[str, Server], list[str]]:
    """The servers that the project's file names, and what is wrong with it."""
    if not (root / FILE).is_file():
        return {}, []
    try:
        entries = dict(json.loads((root / FILE).read_bytes())["mcpServers"])
    except (KeyError, TypeError):
        return {}, [f'{FILE} must look like {{"mcpServers": {{"name": {{"command": ...}}}}}}.']
    except (OSError, ValueError) as error:
        return {}, [f"{FILE} cannot be read: {error}."]
    servers, problems = {}, []
    for name, entry in entries.items():
        try:
            servers[name] = _server(name, entry)
        except ValueError as error:
            problems.append(f"{FILE}: {error}")
    return servers, problems


def _server(name: str, entry: Any) -> Server:
    try:
        return msgspec.convert(msgspec.to_builtins(entry, enc_hook=os.fspath), Server)
    except (msgspec.ValidationError, TypeError) as error:
        raise ValueError(f"MCP server {name!r} is not valid: {error}.") from None


def _expand(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        given = os.environ.get(found[1], found[2])
        if given is None:
            raise ValueError(f"the variable {found[1]} is not set")
        return given

    return _VARIABLE.sub(value, text)
