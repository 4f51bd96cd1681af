"""Tab completion of verbs, options and handles."""

import re
import sys
from typing import Any

from IPython.core.completer import SimpleCompletion, context_matcher

from .parser import OPTIONS, VERBS, options_of


def choices(line: str, namespace: dict[str, Any]) -> list[str]:
    """For the word that ends the line."""
    *before, word = re.split(r"\s+", line)
    if len(before) == 1:
        return list(VERBS)
    verb, option = before[1], OPTIONS.get(before[-1], {})
    if verb not in VERBS:
        return []
    if word.startswith("-"):
        return options_of(verb)
    if "choices" in option:
        return list(option["choices"])
    if before[-1] == "--model":
        return ["fast", "middle", "strong"]
    if before[-1] == "--role":
        from ..api.default import project

        return [role.name for role in project().roles if role.enabled]
    if verb == "config":
        from ..engine.settings import Settings

        return [f"{name}=" for name in Settings.class_trait_names()]
    handles = sys.modules.get("jupyter_agents.api.handle")
    if handles and (before[-1] == "--after" or (VERBS[verb][1].startswith("WHICH") and not option)):
        return [n for n, v in namespace.items() if isinstance(v, handles.Handle) and n[0] != "_"]
    return []


def matcher(shell: Any) -> Any:
    def complete(context: Any) -> Any:
        line = context.text_until_cursor.lstrip()
        if not re.match(r"%%?agents\s", line):
            return {"completions": []}
        word = re.split(r"\s", line)[-1]
        found = [choice for choice in choices(line, shell.user_ns) if choice.startswith(word)]
        completions = [SimpleCompletion(choice, type="keyword") for choice in found]
        return {"completions": completions, "suppress": bool(found), "matched_fragment": word}

    return context_matcher(identifier="jupyter_agents", priority=1)(complete)
