"""Something that waits on a person."""

import asyncio
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..core.requests import Ask, Scope
from ..engine.thread import call

if TYPE_CHECKING:
    from .handle import Single
    from .project import Project


class Request:
    """An approval, a question or a call for more money. The first answer wins, from any view."""

    def __init__(self, project: "Project", ask: Ask, by: str = "python") -> None:
        self._project, self._by = project, by
        self._asker = ask.instance
        self.id, self.kind, self.summary = ask.id, ask.kind, ask.summary
        self.action, self.choices = ask.action, list(ask.choices)

    @property
    def instance(self) -> "Single":
        """The instance or task that asks."""
        asker: Single = self._project[self._asker]
        return asker

    def approve(self, scope: Scope = "once") -> bool:
        """Allow it "once", for the rest of this "task", or "always". False if already answered."""
        return self._answer(True, "", scope)

    def deny(self, note: str | None = None) -> bool:
        """Refuse it. The model reads the note."""
        return self._answer(False, note or "")

    def answer(self, text: object) -> bool:
        """Answer a question, or give a new limit."""
        if self.kind == "approval":
            raise ValueError("This request is an approval: use approve() or deny(note).")
        return self._answer(True, str(text))

    def _answer(self, approved: bool, text: str, scope: Scope = "once") -> bool:
        commands = self._project.engine.commands
        return call(commands.answer(self.id, approved, text, scope, self._by))

    def __repr__(self) -> str:
        return f"<Request: {self.kind} from {self._asker}: {self.summary}>"


def respond(function: Callable[[Request], Any], request: Request) -> None:
    """`on_request` answers through the request, or returns True, False or a text."""
    reply = function(request)
    if inspect.iscoroutine(reply):
        reply = asyncio.run(reply)
    if reply is True:
        request.approve()
    elif reply is False:
        request.deny()
    elif isinstance(reply, str | int | float) and request.kind != "approval":
        request.answer(reply)
    elif isinstance(reply, str):
        request.deny(reply)


def prompt(request: Request) -> None:
    """Ask through `input()`, which works when no click can get through."""
    options = {
        "approval": "y = once, t = for this task, a = always, n = no, or a note to deny with",
        "spend": "y, n, or a new limit",
        "question": " / ".join(request.choices) or "your answer",
    }[request.kind]
    typed = input(f"{request.instance.name} asks: {request.summary}\n[{options}] ").strip()
    scopes: dict[str, Scope] = {"y": "once", "yes": "once", "t": "task", "a": "always"}
    scopes |= {"task": "task", "always": "always"}
    if not typed:
        return
    if request.kind == "question":
        request.answer(typed)
    elif typed.lower() in scopes:
        request.approve(scopes[typed.lower()])
    elif typed.lower() in ("n", "no"):
        request.deny()
    elif request.kind == "approval":
        request.deny(typed)
    else:
        try:
            request.answer(typed)
        except ValueError as error:
            print(error)
