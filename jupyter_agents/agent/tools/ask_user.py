from typing import Annotated

from msgspec import Meta, Struct

from ..tool import Call, Result, tool


class Arguments(Struct):
    question: Annotated[str, Meta(min_length=1)]
    choices: list[str] = []


@tool(Arguments)
async def ask_user(arguments: Arguments, call: Call) -> Result:
    """Ask the user and wait for the answer. Only for a decision that is theirs and that the
    project cannot settle; otherwise choose, and state the assumption in your report. They see
    just the question, so make it stand alone. Offer `choices` when there are few.
    """
    answer = await call.ask(arguments.question, arguments.choices)
    return Result(answer if answer.strip() else "The user gave no answer.")
