"""What an installed agent is told beside its brief, and what people are told of it."""

import json

from ...core.brief import Brief
from ...core.text import Json

_PLACE = """\
The current folder is your private copy of the project. Your changes there are committed for you \
and reviewed as a diff: leave no scratch files, and never commit, stash, push or switch branches."""
_READ_ONLY = "The project is read-only: investigate and report."
_REPORT = """\
Nobody can answer questions while you work, so choose, and say what you chose. Your last message \
is your report: open with the result, cite files as `path:line`, and say what you did not verify."""

INTERRUPTED = (
    "You were interrupted. A call that was under way may have had all, some or none of its "
    "effects, so check the current state, then go on."
)
NO_RESULT = "Your report has no valid result. {why} Give it again, ending with the ```json block."


def working_rules(brief: Brief) -> str:
    return f"{_READ_ONLY if brief.read_only else _PLACE} {_REPORT}"


def result_wanted(schema: Json) -> str:
    return (
        "End your report with your result, as a ```json block that holds one value of this JSON "
        f"schema:\n{json.dumps(schema)}"
    )


def after_denials(denials: list[str]) -> str:
    listed = "\n".join(f"- {denial}" for denial in denials)
    return (
        f"These calls were not allowed:\n{listed}\nDo not seek another way to the same effect. "
        "Follow any note, finish what you can, and give your whole report."
    )


def recap(opening: str, history: str) -> str:
    return (
        f"{opening}\n\nYou are part of the way through this, in a new conversation. Your files are "
        f"as you left them. So far:\n\n<history>\n{history}\n</history>"
    )


def guarantees(name: str, *, sandboxed: bool, resumes: bool) -> str:
    sandbox = (
        "Sandbox: your checkout is read-only to it and your home folder is hidden, but it and its "
        "commands have the network and its own login."
        if sandboxed
        else "Sandbox: none, so it can change any file of yours without asking."
    )
    resume = "it continues its own session" if resumes else "a new session gets its history"
    return (
        f"{name} is an installed agent. {sandbox} Rules: they decide only what it asks about. "
        "Scope: changes outside it are never merged. Spend: counted only if it reports a cost, "
        f"and only afterwards, so it can pass a limit. Resume: {resume}."
    )
