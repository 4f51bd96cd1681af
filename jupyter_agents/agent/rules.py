"""The rules given in `allow=` and `deny=`: `tool`, `tool(pattern)` or `tool(=exact text)`."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from ..core.requests import Action
from .patterns import pattern_words

_RULE = re.compile(r"([\w.*-]+)\s*(?:\((.*)\))?", re.DOTALL)
_COMMAND_RULES = ("run_command", "network", "unsandboxed")
_KNOWN = (
    *_COMMAND_RULES,
    *("read_file", "list_files", "search_files", "edit_file", "write_file", "edit_notebook"),
    *("run_python", "mcp_server", "merge_agent_instance"),
)
_ELSEWHERE = dict.fromkeys(("bash", "shell", "command", "run"), "run_command")
_ELSEWHERE |= {"read": "read_file", "edit": "edit_file", "write": "edit_file"}
_ELSEWHERE |= {"python": "run_python", "merge": "merge_agent_instance"}
FAMILIES = {"read": "read_file", "edit": "edit_file", "command": "run_command"}


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    pattern: str | None = None
    exact: str | None = None

    def names(self, action: Action) -> bool:
        """Whether the rule is about the action's tool, or the family that the tool is in."""
        return fnmatchcase(action.tool, self.name) or self.name == FAMILIES.get(action.kind)


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> Rule:
    match = _RULE.fullmatch(text.strip())
    if not match:
        raise ValueError("write it as tool or tool(pattern), such as run_command(pytest *)")
    name, inside = match.groups()
    if inside is None:
        return Rule(text, name)
    if inside.startswith("="):
        return Rule(text, name, exact=inside[1:])
    if not inside.strip():
        raise ValueError(f"its pattern is empty. To mean every call, write {name}")
    return Rule(text, name, pattern=inside.strip())


def check_rule(text: str) -> None:
    """Raise `ValueError` for a rule that could never do what it seems to say."""
    try:
        _check(parse_rule(text))
    except ValueError as error:
        raise ValueError(f"Invalid rule {text!r}: {error}.") from None


def _check(rule: Rule) -> None:
    if rule.name not in _KNOWN and "*" not in rule.name:
        near = get_close_matches(rule.name.lower(), _KNOWN, n=1, cutoff=0.88)
        if meant := _ELSEWHERE.get(rule.name.lower()) or (near and near[0]):
            raise ValueError(f"write {meant}, or {rule.name}* for a function of that name")
    if rule.pattern and rule.name in _COMMAND_RULES:
        pattern_words(rule.pattern)
        if rule.pattern.endswith(":*") and "//" not in rule.pattern:
            raise ValueError(f"write {rule.name}({rule.pattern[:-2]} *) for any arguments")
