"""One tool call of an installed agent, pieced together from its updates."""

import os
import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from ...core.text import Json, clip, encodable
from ...workspace.access.paths import below, is_guarded
from ..tools.diffs import unified_diff

EDITS = ("edit", "delete", "move")
_KEPT_CHARACTERS = 30_000
_PATH_KEYS = ("path", "file_path", "filePath", "filepath")

Update = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


@dataclass
class Step:
    id: str
    root: str
    kind: str = "other"
    name: str = ""
    title: str = ""
    status: str = "pending"
    given: Json = field(default_factory=dict)
    located: list[str] = field(default_factory=list)
    changes: list[schema.FileEditToolCallContent] = field(default_factory=list)
    output: str = ""
    shown_diff: str = ""  # as it was approved, which says more than a fragment sent later
    logged: bool = False

    def absorb(self, update: Update) -> None:
        """An update leaves out what has not changed."""
        self.kind, self.status = update.kind or self.kind, update.status or self.status
        self.title = encodable(update.title or self.title)
        self.name = update.name or self.name or self.title
        if update.raw_input and isinstance(update.raw_input, dict):
            self.given = _plain(update.raw_input)
        self.located = [place.path for place in update.locations or ()] or self.located
        content = update.content or []
        changes = [part for part in content if isinstance(part, schema.FileEditToolCallContent)]
        self.changes = changes or self.changes
        blocks = (p.content for p in content if isinstance(p, schema.ContentToolCallContent))
        text = "\n".join(b.text for b in blocks if isinstance(b, schema.TextContentBlock))
        text = text or self.output or str(update.raw_output or "")
        self.output = encodable(clip(text, _KEPT_CHARACTERS))

    @property
    def tool(self) -> str:
        """Our name where it does what a tool of ours does, so that the same rules apply."""
        if self.kind == "execute":
            return "run_command"
        if self.kind in EDITS:
            return "edit_file"
        name = self.name if self.kind == "other" else self.kind
        return "agent__" + re.sub(r"\W+", "_", name, flags=re.ASCII)[:60]

    @property
    def command(self) -> str:
        command = self.given.get("command") or self.title
        return shlex.join(map(str, command)) if isinstance(command, list) else str(command)

    @property
    def paths(self) -> list[str]:
        named = [self.given[key] for key in _PATH_KEYS if isinstance(self.given.get(key), str)]
        paths = (*(change.path for change in self.changes), *self.located, *named)
        return list(dict.fromkeys(map(self._relative, paths)))

    @property
    def subject(self) -> str:
        if self.kind == "execute":
            return self.command
        return ", ".join(self.paths) or str(self.given.get("url") or self.title)

    def diff(self, path: str) -> str:
        return "".join(
            unified_diff(
                path,
                None if change.old_text is None else encodable(change.old_text).encode(),
                encodable(change.new_text).encode(),
            )
            for change in self.changes
            if self._relative(change.path) == path
        )

    def as_call(self) -> Json:
        given = {"subject": self.subject} | self.given
        if self.kind == "execute":
            given = {"command": self.command}
        return {"type": "tool_use", "id": self.id, "name": self.tool, "input": given}

    def as_result(self) -> Json:
        display: Json = {}
        if self.kind == "execute":
            display = {"command": self.command, "exit_code": None}
        elif self.kind in EDITS and self.status == "completed":
            diff = self.shown_diff or "".join(map(self.diff, self.paths))
            hidden = any(map(is_guarded, self.paths))
            display = {"path": self.subject, "diff": "" if hidden else clip(diff, _KEPT_CHARACTERS)}
        named = {"call": self.id, "tool": self.tool, "subject": self.subject}
        content, failed = self.output or "(no output)", self.status != "completed"
        return named | {"content": content, "is_error": failed, "display": display}

    def _relative(self, path: str) -> str:
        whole = os.path.join(self.root, encodable(path))
        # Where `..` follows a link, tidying would change the meaning.
        return below(whole if ".." in whole else os.path.normpath(whole), self.root) or whole


def _plain(value: Any) -> Any:
    """JSON as the record can hold it."""
    if isinstance(value, dict):
        return {encodable(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return encodable(value) if isinstance(value, str) else value
