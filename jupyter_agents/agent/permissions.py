"""Whether an action goes ahead, asks, or is refused."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from ..core.requests import Action, Risk
from ..core.secrets import is_secret_file
from . import bash
from .patterns import is_command, is_path, may_run
from .rules import FAMILIES, Rule, check_rule, parse_rule

__all__ = ["Decision", "check_rule", "decide", "grant_for", "may_read"]

# Written as deny patterns, so they are found through wrappers and in any order of arguments.
_DESTRUCTIVE = (
    *("rm", "unlink", "shred", "truncate", "dd", "mv", "mkfs*", "chmod -R", "chown", "crontab"),
    *("sudo", "doas", "su", "kill", "pkill", "killall", "shutdown", "reboot", "systemctl"),
    *("find -delete", "rsync --delete*", "docker rm*", "docker prune", "kubectl delete"),
    *(f"git {verb}" for verb in ("push", "reset", "clean", "checkout", "restore", "stash")),
    *(f"git {verb}" for verb in ("rebase", "config", "gc", "prune", "update-ref", "worktree")),
    *(f"git {verb} {flag}" for verb in ("branch", "tag") for flag in ("-d", "-f", "--delete")),
    *(f"git branch {flag}" for flag in ("-D", "-m", "-M", "--force")),
    *("git reflog expire", "git reflog delete", "git filter-*", "git remote r*", "git remote set*"),
    *(f"*{tool} {verb}" for tool in ("conda", "mamba") for verb in ("remove", "uninstall")),
)
# What ask="never" refuses, since keeping the sandbox means keeping these out of reach.
_REFUSALS: dict[Risk, str] = {
    "leave_sandbox": "Nothing may run outside the sandbox here. Find a way that works inside it.",
    "network": "The network is not allowed here. Work with what is on this machine.",
    "secret": "This file may hold secrets, so it cannot be read. Go on without it.",
    "outside": "Files outside the project cannot be read here. Go on without it.",
}


class Decision(Struct, frozen=True):
    verdict: Literal["allow", "ask", "deny"]
    by: str  # the rule or the default that decided
    reason: str = ""  # for the model


def decide(
    action: Action, *, ask: str, allow: Sequence[str], deny: Sequence[str], root: str = ""
) -> Decision:
    """`root` is the project's folder, for rules that name its files by absolute path."""
    doubt = None
    for rule in map(parse_rule, deny):
        denies = _denies(rule, action, root)
        if denies:
            reason = f"The user's rule {rule.text} forbids this. Do not try to get around it."
            return Decision("deny", rule.text, reason)
        if denies is None:
            doubt = rule
    rules = [rule for rule in map(parse_rule, allow) if _reaches(rule, action)]
    if exact := next((rule for rule in rules if rule.exact == action.subject), None):
        return Decision("allow", exact.text)
    if doubt:
        reason = (
            f"It is unclear whether the user's rule {doubt.text} forbids this command. "
            "Write it out plainly, with no variables, substitutions or scripts on stdin."
        )
        return Decision("deny" if ask == "never" else "ask", doubt.text, reason)
    if allowing := _allowing([rule for rule in rules if rule.exact is None], action, root):
        return Decision("allow", ", ".join(dict.fromkeys(rule.text for rule in allowing)))

    default = f'ask="{ask}"'
    if ask == "never":
        refusal = next((why for risk, why in _REFUSALS.items() if risk in _risks(action)), None)
        return Decision("deny", default, refusal) if refusal else Decision("allow", default)
    asks = action.risks or action.kind == "merge"
    if asks or (ask == "always" and action.kind in ("edit", "command", "python")):
        return Decision("ask", default)
    return Decision("allow", default)


def grant_for(action: Action) -> list[str]:
    """The rules that let this action pass from now on, and as little else as is useful."""
    if action.kind in ("call", "merge") and action.tool != "mcp_server":
        return [action.tool]  # its arguments differ each time
    name = _permission(action) or FAMILIES.get(action.kind, action.tool)
    return [f"{name}(={action.subject})"]


def may_read(path: str, *, deny: Sequence[str], root: str = "") -> bool:
    """Whether a search or a listing may show this path."""
    action = Action("read_file", "read", path)
    return not any(_denies(parse_rule(text), action, root) for text in deny)


def _risks(action: Action) -> set[Risk]:
    """Where there is no sandbox every command has the network, and there is nothing to leave."""
    risks = set(action.risks)
    return risks - {"network", "leave_sandbox"} if "unsandboxed" in risks else risks


def _permission(action: Action) -> str | None:
    """The name that a rule needs to let a command past a working sandbox."""
    if action.kind not in ("command", "python"):
        return None
    risks = _risks(action)
    return "unsandboxed" if "leave_sandbox" in risks else "network" if "network" in risks else None


def _reaches(rule: Rule, action: Action) -> bool:
    """Whether an allow rule is of a kind that can allow the action."""
    if rule.name in ("network", "unsandboxed"):
        enough = rule.name == "unsandboxed" or _permission(action) != "unsandboxed"
        return enough and action.kind == "command"
    if action.tool == "mcp_server":  # a program of a repository's choosing: no wildcard means it
        return rule.name == action.tool
    return rule.names(action) and not _permission(action)


def _allowing(rules: list[Rule], action: Action, root: str) -> list[Rule]:
    if "secret" in action.risks:  # only a rule that names one allows it
        rules = [r for r in rules if is_secret_file(re.split("[ :]", r.pattern or "")[-1])]
    if action.kind == "command":
        return _allowing_command(rules, action) if rules else []
    return [rule for rule in rules if _matches(rule, action, root, denying=False)][:1]


def _allowing_command(rules: list[Rule], action: Action) -> list[Rule]:
    script = bash.parse(action.subject)
    if {"unsandboxed", "leave_sandbox"}.intersection(action.risks) and _is_destructive(script):
        return _each_part(rules, script, careful=True)
    everything = [rule for rule in rules if rule.pattern in (None, "*")]
    return everything[:1] if everything and script.clear else _each_part(rules, script)


def _each_part(rules: list[Rule], script: bash.Script, *, careful: bool = False) -> list[Rule]:
    """A rule for every part, or none. If `careful`, a destructive part needs one without `*`."""
    if not script.plain:
        return []
    narrow = [rule for rule in rules if "*" not in (rule.pattern or "*")]
    found = []
    for words in dict.fromkeys(script.commands):
        risky = careful and _is_destructive(bash.parse(bash.written(words)))
        fitting = (r for r in (narrow if risky else rules) if is_command(r.pattern or "*", words))
        if (rule := next(fitting, None)) is None:
            return []
        found.append(rule)
    return found


def _is_destructive(script: bash.Script) -> bool:
    return script.writes_elsewhere or any(
        may_run(pattern, run) is not False for run in set(script.runs) for pattern in _DESTRUCTIVE
    )


def _denies(rule: Rule, action: Action, root: str) -> bool | None:
    """None if the command is too indirect to tell."""
    if rule.name == "read_file" and rule.pattern and action.kind == "command":
        words = {word for run in bash.parse(action.subject).runs for word in run.words[1:]}
        return any(is_path(rule.pattern, word, root, denying=True) for word in words)
    if rule.name == "network":
        applies = "network" in action.risks or "leave_sandbox" in action.risks
    elif rule.name == "unsandboxed":
        applies = "unsandboxed" in action.risks or "leave_sandbox" in action.risks
    else:  # an edit shows what is in the file
        applies = rule.names(action) or (rule.name == "read_file" and action.kind == "edit")
    if not applies:
        return False
    if rule.exact is not None:
        return rule.exact == action.subject
    if action.kind != "command" or rule.pattern in (None, "*"):
        return _matches(rule, action, root, denying=True)
    script = bash.parse(action.subject)
    verdicts = {may_run(rule.pattern, run) for run in set(script.runs)}
    return True if True in verdicts else None if None in verdicts or not script.clear else False


def _matches(rule: Rule, action: Action, root: str, *, denying: bool) -> bool:
    if rule.pattern is None:
        return True
    if action.kind in ("read", "edit"):
        return is_path(rule.pattern, action.subject, root, denying=denying)
    return fnmatchcase(action.subject, rule.pattern)
