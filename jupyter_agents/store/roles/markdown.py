"""A role as Markdown with front matter."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from ...core.errors import unknown
from ...core.role import Role
from .names import model_name, tool_names

_FIELDS = ("name", "description", "tools", "disallowed_tools", "model", "enabled", "read_only")
_SPELLINGS = {field.replace("_", ""): field for field in _FIELDS} | {"allowedtools": "tools"}
_SWITCHES = dict.fromkeys(("true", "yes", "on", "1"), True)
_SWITCHES |= dict.fromkeys(("false", "no", "off", "0"), False)
_FENCE = re.compile(r"^---+[^\S\n]*$", re.MULTILINE)
_KEY = re.compile(r"([A-Za-z][\w-]*|(?i:read only))[^\S\n]*:(.*)")
_NAME = re.compile(r"\w[\w .-]{0,63}")


@lru_cache(maxsize=256)
def parse(text: str, default_name: str) -> Role:
    """The role in a file's text. A ValueError says what to correct."""
    parts = _FENCE.split(text.lstrip(), maxsplit=2)
    if len(parts) < 3 or parts[0]:
        raise ValueError("Start the file with its fields between two lines of ---.")
    fields = _fields(parts[1])
    name = fields.get("name") or default_name
    if not _NAME.fullmatch(name):
        raise ValueError(f"Name the role with up to 64 letters, digits and dashes, not {name!r}.")
    return Role(
        name=name,
        description=fields.get("description", ""),
        instructions=parts[2].strip(),
        tools=tool_names(fields.get("tools"), fields.get("disallowed_tools", "")),
        model=model_name(fields.get("model", "")),
        enabled=_switch(fields, "enabled", True),
        read_only=_switch(fields, "read_only", False),
    )


def render(role: Role) -> str:
    import yaml

    fields: dict[str, Any] = {"name": role.name, "description": role.description}
    if role.tools is not None:
        fields["tools"] = role.tools if isinstance(role.tools, str) else list(role.tools)
    if role.model:
        fields["model"] = role.model
    if role.read_only:
        fields["read_only"] = role.read_only
    if role.enabled is not True:
        fields["enabled"] = role.enabled
    front = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=float("inf"))
    return f"---\n{front}---\n\n{role.instructions.strip()}\n"


def _fields(front: str) -> dict[str, str]:
    """Each field is read alone, since people write descriptions that are not valid YAML."""
    written: dict[str, list[str]] = {}
    lines: list[str] | None = None
    for line in front.split("\n"):
        if key := _KEY.fullmatch(line):
            lines = [key[2]]
            if field := _field(key[1]):
                if field in written:
                    raise ValueError(f"The field {field!r} is given twice. Remove one.")
                written[field] = lines
        elif line.startswith("#") or (lines is None and not line.strip()):
            continue
        elif lines is None or _is_misplaced_field(line, lines):
            raise ValueError(f"Write {line.strip()[:60]!r} as 'field: value', with no indent.")
        else:
            lines.append(line)
    values = {field: _value(field, "\n".join(lines)) for field, lines in written.items()}
    return {field: value for field, value in values.items() if value is not None}


def _field(key: str) -> str | None:
    """None for the fields of other programs. A slip such as `tool:` would grant every tool."""
    plain = re.sub(r"[-_ ]", "", key.lower())
    if plain not in _SPELLINGS and get_close_matches(plain, [*_SPELLINGS], cutoff=0.8):
        raise ValueError(unknown("field", key, _FIELDS))
    return _SPELLINGS.get(plain)


def _is_misplaced_field(line: str, above: list[str]) -> bool:
    """Whether a line that would be swallowed by the plain text above it was meant as a field."""
    if above[0].strip()[:1] in ("", "|", ">", '"', "'"):
        return False
    return bool(re.match(rf"\s*({'|'.join(_FIELDS)})\s*[:=]", line, re.IGNORECASE))


def _value(field: str, text: str) -> str | None:
    import yaml

    prose, plain = field == "description", " ".join(text.split())
    if plain in ("", "~", "null"):
        return None
    if plain == "*" or (prose and plain[0] not in "\"'|>"):
        return plain
    try:
        value = yaml.load(f"value: {text}".replace("\t", " "), yaml.BaseLoader)["value"]
    except (yaml.YAMLError, RecursionError):
        value = plain if prose else None
    if isinstance(value, list) and field.endswith("tools"):
        value = ", ".join(value) if all(isinstance(item, str) for item in value) else None
    if not isinstance(value, str):
        raise ValueError(f"Cannot read {field}: {plain[:60]!r}. Check its quotes and brackets.")
    return value.strip()


def _switch(fields: dict[str, str], field: str, default: bool) -> bool:
    if field not in fields:
        return default
    if fields[field].lower() not in _SWITCHES:
        raise ValueError(f"Set {field} to true or false, not {fields[field]!r}.")
    return _SWITCHES[fields[field].lower()]
