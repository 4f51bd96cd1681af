"""What an agent wants to do, what it asks a person, and the answer."""

from typing import Literal

from msgspec import Struct

Scope = Literal["once", "task", "always"]
Risk = Literal[
    "unsandboxed",  # there is no sandbox, or the user turned it off
    "leave_sandbox",  # there is one, and the call asks to run outside it
    "network",
    "project",  # changes the project folder itself
    "outside",  # reads outside the project
    "secret",
    "external",  # acts through another program, such as an MCP server
]


class Action(Struct, frozen=True):
    """A tool call as permissions see it."""

    tool: str
    kind: Literal["read", "edit", "command", "python", "call", "merge"]
    subject: str  # the whole command or code, or the path; rules match against it
    risks: tuple[Risk, ...] = ()
    diff: str = ""  # of an edit or a merge
    note: str = ""  # what else the person deciding should know


class Answer(Struct, frozen=True):
    approved: bool
    text: str = ""  # the answer to a question, a denial's note, or a new limit
    scope: Scope = "once"
    by: str = "python"  # the view or function that answered


class Ask(Struct, frozen=True):
    """Something waiting on a person. Its fields never change, so an id names one exact action."""

    id: str
    instance: str
    kind: Literal["approval", "question", "spend"]
    summary: str
    time: float
    action: Action | None = None
    choices: tuple[str, ...] = ()
    answer: Answer | None = None
    limit: str | None = None  # which one, for a request to spend more
