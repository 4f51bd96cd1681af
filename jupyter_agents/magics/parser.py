"""The verbs and options of the magics."""

import argparse
import re
import shlex
from typing import Any, NoReturn

from ..core.errors import unknown
from .slips import refuse_late_option, refuse_loose_words

OPTIONS: dict[str, dict[str, Any]] = {
    "-o": {"dest": "bind", "metavar": "NAME", "help": "bind the result to a variable"},
    "--name": {"help": "its name on cards and in tables"},
    "--scope": {"dest": "path_scope", "nargs": "+", "action": "extend", "metavar": "PATH"}
    | {"help": "what it may change"},
    "--check": {"metavar": "COMMAND", "help": "must pass after the last edit"},
    "--goal": {"help": "the wider aim"},
    "--done-when": {"help": "how it knows that it has finished"},
    "--read-only": {"action": "store_true", "help": "investigate, and change nothing"},
    "--isolation": {"choices": ("worktree", "copy", "shared")},
    "--role": {"help": "one of %%agents roles"},
    "--model": {"help": "an id, or fast, middle or strong"},
    "--after": {"nargs": "+", "metavar": "WHICH", "help": "start from these instances' work"},
    "--data": {"nargs": "+", "metavar": "VARIABLE", "help": "copy these into its own kernel"},
    "--returns": {"metavar": "TYPE", "help": "the type of its value"},
    "--tools": {"nargs": "+", "metavar": "FUNCTION", "help": "your functions, for it to call"},
    "--agent": {"help": "an installed coding agent to run instead of ours"},
    "--team": {"help": "a team made with p.team()"},
    "--spend-limit": {"type": float, "metavar": "DOLLARS"},
    "--fresh": {"action": "store_true", "help": "do not reuse an earlier run's answer"},
    "--max-parallel": {"type": int, "metavar": "N", "help": "its instances at once"},
    "--max-agents": {"type": int, "metavar": "N", "help": "tasks in the plan"},
    "--strategy": {"choices": ("economy", "balanced", "quality")},
    "--links": {"choices": ("all", "coordinator"), "help": "who may write to whom"},
    "--plan": {"metavar": "VARIABLE", "help": "your own plan, instead of a planner's"},
    "--no-start": {"dest": "start", "action": "store_false", "help": "stop once it has a plan"},
    "--timeout": {"type": float, "metavar": "SECONDS"},
    "--view": {"choices": ("report", "outline", "messages")},
    "--paths": {"nargs": "+", "metavar": "PATH", "help": "merge only these"},
    "--no-commit": {"dest": "commit", "action": "store_false", "help": "into the working files"},
    "--status": {"nargs": "+"},
    "--for": {"dest": "scope", "choices": ("once", "task", "always")},
    "--all": {"action": "store_true", "help": "every open request"},
    "--note": {"help": "what the model should do instead"},
}
_FLAGS = {name for name, option in OPTIONS.items() if "store_" in option.get("action", "")}
_SPAWN = (
    "--name --scope --check --goal --done-when --read-only --isolation --role --model --after "
    "--data --returns --tools --agent --team --spend-limit --fresh"
)
_COMMON = "--name --spend-limit --fresh"
# What it does, its arguments, and its options. TEXT is the rest of the line, or the cell's body.
VERBS = {
    "spawn": ("start an instance; a line of --- starts another", "TEXT", _SPAWN),
    "map": ("start an instance for each row, with {column} filled in", "ROWS TEXT", _SPAWN),
    "task": (
        "start a lead agent, which delegates",
        "TEXT",
        f"{_COMMON} --read-only --model --max-parallel",
    ),
    "coordinate": (
        "have a planner and a team make one diff",
        "TEXT",
        f"{_COMMON} --strategy --check --max-agents --max-parallel --links --plan --no-start",
    ),
    "await": ("wait for them, or for all", "WHICH...", "--timeout"),
    "pull": ("print a report, an outline or the newest messages", "WHICH", "--view"),
    "diff": ("show their changes", "WHICH...", ""),
    "merge": ("bring their changes into your project", "WHICH...", "--paths --no-commit"),
    "cancel": ("stop them", "WHICH...", ""),
    "send": ("give it more to do", "WHICH TEXT", "--fresh"),
    "list": ("a table of its instances, tasks and runs", "", "--status"),
    "approve": ("approve the open request, or those of these agents", "WHICH...", "--for --all"),
    "deny": ("deny the same", "WHICH...", "--note --all"),
    "resume": ("go on with what was interrupted", "", ""),
    "roles": ("list and edit roles", "", ""),
    "dashboard": ("every agent on one board", "", ""),
    "config": ("show the settings, or change them", "SETTING=VALUE...", ""),
}
HELP = "\n".join(
    [
        "Hand work to agents: %agents VERB, or %%agents VERB with the text below it.\n",
        *(f"  {f'{verb} {takes}':26}{does}" for verb, (does, takes, _) in VERBS.items()),
        "\nWHICH is a variable, a name or an id. -o NAME binds the result.",
        "%agents VERB --help lists a verb's options.",
    ]
)
_WORD = re.compile(r"""\s*((?:[^\s"']+|"(?:\\.|[^"\\])*+"|'[^']*')++)(?=\s|$)""")


def options_of(verb: str) -> list[str]:
    return ["-o", *VERBS[verb][2].split()]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def _parser(verb: str) -> _Parser:
    does, takes, _ = VERBS[verb]
    usage = f"%%agents {verb} [options] {takes}"
    parser = _Parser(f"%agents {verb}", usage, does, add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*", default=[], help=argparse.SUPPRESS)
    for option in options_of(verb):
        parser.add_argument(option, default=argparse.SUPPRESS, **OPTIONS[option])
    return parser


def split(verb: str, line: str, *, has_body: bool) -> tuple[list[str], str]:
    """The words of the options and arguments, and the free text, which is taken literally."""
    takes = VERBS[verb][1].split()
    if "TEXT" not in takes or has_body:
        return shlex.split(line), ""
    words: list[str] = []
    at, arguments, due = 0, len(takes) - 1, False
    while found := _WORD.match(line, at):
        if due:
            due = False
        elif found[1] == "--":
            at = found.end()
            break
        elif re.match(r"--?[a-zA-Z]", found[1]):
            due = found[1] in OPTIONS.keys() - _FLAGS
        elif arguments:
            arguments -= 1
        elif _is_quoted_before_option(verb, found):
            return shlex.split(line), ""
        else:
            break
        words += shlex.split(found[1])
        at = found.end()
    return words, line[at:].strip()


def _is_quoted_before_option(verb: str, word: re.Match[str]) -> bool:
    """As in `"Fix it" --read-only`, where the option is plainly no part of the text."""
    following = word.string[word.end() :].split(None, 1)
    quoted = word[1][0] == word[1][-1] and word[1][0] in "\"'"
    return quoted and bool(following) and following[0].partition("=")[0] in options_of(verb)


def parse(line: str, body: str) -> dict[str, Any] | None:
    """None if help was asked for, and printed."""
    verb, rest = [*line.split(None, 1), "", ""][:2]
    if not verb and body.strip():
        raise ValueError("Say what to do with that text, as in: %%agents spawn")
    if verb in ("", "help", "-h", "--help"):
        print(HELP)
        return None
    if verb not in VERBS:
        raise ValueError(unknown("verb", verb, VERBS))
    try:
        words, text = split(verb, rest, has_body=bool(body.strip()))
    except ValueError:
        raise ValueError(f"A quotation mark is not closed in: {rest}") from None
    parser = _parser(verb)
    if {"-h", "--help"} & set(words):
        print(parser.format_help())
        return None
    found, strays = parser.parse_known_intermixed_args(words)
    if "TEXT" in VERBS[verb][1]:
        typed = _WORD.findall(rest.rstrip().removesuffix(text))
        alone = [*options_of(verb), "--", *(found.words[:1] if verb == "map" else ())]
        if typed[-1:] != ["--"]:
            typed += text.split(None, 1)[:1]
            refuse_late_option(text, alone, _FLAGS)
        refuse_loose_words(typed, alone, has_body=bool(body.strip()))
    if strays:
        raise ValueError(unknown("option", strays[0].partition("=")[0], options_of(verb)))
    arguments = vars(found) | {"verb": verb}
    takes = VERBS[verb][1].split()
    if "TEXT" in takes:
        fixed = len(takes) - 1
        if len(found.words) < fixed:
            raise ValueError(f"Say which: %agents {verb} {' '.join(takes)}")
        on_line = " ".join(found.words[fixed:])
        arguments["words"] = found.words[:fixed]
        arguments["text"] = "\n".join(part for part in (on_line, text, body.strip()) if part)
    elif found.words and not takes:
        raise ValueError(f"%agents {verb} takes no arguments.")
    elif verb != "config" and body.strip():
        raise ValueError(f"%agents {verb} takes nothing below it. Use one % and one line.")
    else:
        arguments["words"] = [*found.words, *shlex.split(body)]
    return arguments
