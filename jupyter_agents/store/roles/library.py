"""The roles of one project: built in, from `.claude/agents`, and its own."""

from pathlib import Path
from typing import NamedTuple

from ...core.errors import unknown
from ...core.role import Role
from ..files import write_whole
from .markdown import parse, render

_BUILT_IN = Path(__file__).with_name("builtin")
_SUFFIXES = (".md", ".markdown")
MAX_BYTES = 200_000


class _Entry(NamedTuple):
    file: Path
    role: Role | None
    problem: str = ""


class Roles:
    """Files are read at each call, so an edit applies to the next instance."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._own = root / ".jupyter-agents" / "roles"

    def all(self) -> list[Role]:
        """Every role that loads, disabled ones included."""
        return [entry.role for entry in self._entries().values() if entry.role]

    def problems(self) -> list[str]:
        return [entry.problem for entry in self._entries().values() if entry.problem]

    def get(self, name: str) -> Role:
        """A role that can be used now."""
        entry = self._find(name)
        if entry.role is None:
            raise ValueError(entry.problem)
        if not entry.role.enabled:
            raise ValueError(
                f"The role {name!r} is disabled. Choose another, "
                f"or turn it on with p.roles.add({entry.role.name!r}, enabled=True)."
            )
        return entry.role

    def save(self, role: Role) -> Path:
        """Write one of the project's own roles. It hides any other role of that name."""
        if not isinstance(role.name, str) or not role.name.strip():
            raise ValueError("Give the role a name, such as 'analyst'.")
        content = render(role).encode()
        name = _load(content, role.name).name
        old = self._entries().get(name.casefold())
        file = old.file if old and self._own in old.file.parents else self._unused(name)
        write_whole(file, content)
        return file

    def remove(self, name: str) -> None:
        """Delete one of the project's own roles. A role that it hid comes back."""
        file = self._find(name).file
        if self._own not in file.parents:
            raise ValueError(
                f"The role {name!r} is not in .jupyter-agents/roles, so it cannot be removed. "
                f"Turn it off with p.roles.add({name!r}, enabled=False)."
            )
        file.unlink()

    def _unused(self, name: str) -> Path:
        file = self._own / f"{name}.md"
        taken = file.exists() or not _is_role_file(file)
        return self._unused(f"{name}-role") if taken else file

    def _find(self, name: str) -> _Entry:
        entries = self._entries()
        if entry := entries.get(str(name).strip().casefold()):
            return entry
        raise ValueError(unknown("role", name, entries))

    def _entries(self) -> dict[str, _Entry]:
        """A broken file still hides the role of its name: that one may allow more."""
        folders = (_BUILT_IN, self._root / ".claude" / "agents", self._own)
        return {key: entry for folder in folders for key, entry in self._read(folder).items()}

    def _read(self, folder: Path) -> dict[str, _Entry]:
        entries: dict[str, _Entry] = {}
        for file in filter(_is_role_file, sorted(folder.rglob("*"))):
            name = file.stem
            try:
                with file.open("rb") as stream:
                    role = _load(stream.read(MAX_BYTES + 1), name)
                name = role.name
                if twin := entries.get(name.casefold()):
                    raise ValueError(f"{twin.file.name} has the same name. Rename one of them.")
                entry = _Entry(file, role)
            except (OSError, ValueError) as error:
                where = file.relative_to(self._root)
                entry = _Entry(file, None, f"The role {name!r} in {where} cannot be used. {error}")
            entries[name.casefold()] = entry
        return entries


def _is_role_file(file: Path) -> bool:
    hidden = file.name.startswith(".") or file.parent.name == ".ipynb_checkpoints"
    return file.suffix.lower() in _SUFFIXES and file.stem.lower() != "readme" and not hidden


def _load(content: bytes, default_name: str) -> Role:
    if len(content) > MAX_BYTES:
        raise ValueError(f"Shorten the role to under {MAX_BYTES // 1000} KB.")
    try:
        return parse("\n".join(content.decode("utf-8-sig").splitlines()), default_name)
    except UnicodeDecodeError:
        raise ValueError("Save the file as UTF-8.") from None
