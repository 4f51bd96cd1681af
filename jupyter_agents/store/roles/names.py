"""The names of tools and models in role files: ours, and those of `.claude/agents`."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from ...core.errors import unknown

TOOLS = {
    "read_file": ("read", "notebookread"),
    "list_files": ("glob", "ls"),
    "search_files": ("grep",),
    "ask_user": ("askuserquestion",),
    "write_file": ("write",),
    "edit_file": ("edit", "multiedit"),
    "edit_notebook": ("notebookedit",),
    "run_command": ("bash",),
    "run_python": (),
}
_OURS = {alias: name for name, aliases in TOOLS.items() for alias in (name, *aliases)}
_WITHOUT_MATCH = {"agent", "bashoutput", "killshell", "skill", "task", "todowrite"}
_WITHOUT_MATCH |= {"webfetch", "websearch"}
_MODELS = {"haiku": "fast", "sonnet": "middle", "opus": "strong", "inherit": None, "": None}
_MODELS |= {tier: tier for tier in ("fast", "middle", "strong")}
_ENTRY = re.compile(r"([^\s,;()]+)(\([^()]*\))?")


def tool_names(allowed: str | None, denied: str) -> tuple[str, ...] | None:
    """Our names for the tools of a role. None stands for all of them."""
    taken = {_tool(name) for name, _ in _ENTRY.findall(denied)}
    if "run_command" in taken:
        taken.add("run_python")  # it can run any command
    names: Iterable[str] = TOOLS
    if allowed is not None and allowed.lower() not in ("*", "all"):
        # `Bash(git diff:*)` grants part of a tool. The whole tool would be more than was meant.
        names = (_tool(name) for name, part in _ENTRY.findall(allowed) if not part)
    elif not taken:
        return None
    kept = (name for name in names if name not in taken and name.lower() not in _WITHOUT_MATCH)
    return tuple(dict.fromkeys(kept))


def _tool(name: str) -> str:
    if ours := _OURS.get(name.lower()):
        return ours
    # Any other name may be one of the user's functions, unless it is plainly a slip.
    if get_close_matches(name.lower(), TOOLS, cutoff=0.88):
        raise ValueError(unknown("tool", name, TOOLS))
    return name


def model_name(name: str) -> str | None:
    """A tier, a model's id, or None for the project's model."""
    return _MODELS.get(name.lower(), name)
