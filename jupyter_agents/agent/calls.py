"""Running the tool calls of one reply, and answering every one of them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from ..core.errors import OutcomeUnknown, RecordError, ToolError, WorkspaceLost, unknown
from ..core.requests import Action
from ..core.text import Json, encodable, headline
from ..workspace.base import Workspace
from .interface import Host
from .prompts import OUTCOME_UNKNOWN, UNUSABLE_CALL
from .tool import Result, Tool
from .transcript import Transcript

_UNKNOWN = Result(OUTCOME_UNKNOWN, {"unknown_outcome": True}, is_error=True)


@dataclass(slots=True)
class _Call:
    id: str
    host: Host
    subject: str | None = None

    @property
    def workspace(self) -> Workspace:
        return self.host.workspace

    async def permit(self, action: Action) -> None:
        await self.host.permit(self.id, action)
        self.subject = action.subject

    @property
    def may_read(self) -> Callable[[str], bool]:
        return self.host.may_read

    async def ask(self, question: str, choices: Sequence[str] = ()) -> str:
        return await self.host.ask(question, choices)


def describe_call(block: Json) -> str:
    """Such as `read_file src/io.py`."""
    first = next((value for value in block["input"].values() if isinstance(value, str)), "")
    return headline(f"{block['name']} {first}")


async def answer_calls(host: Host, transcript: Transcript, tools: Mapping[str, Tool]) -> None:
    """Calls that change things run in the order given; the reads between them run together."""

    async def answer(block: Json) -> None:
        call = _Call(block["id"], host)
        changes: Json = {}
        if call.id in transcript.begun:
            result = _UNKNOWN
        elif call.id in transcript.unusable_calls:
            result = Result(UNUSABLE_CALL, is_error=True)
        else:
            result = await _run(block, call, tools)
        if result is _UNKNOWN:
            subject = call.subject or transcript.begun.get(call.id) or block["name"]
            changes["details"] = {"unknown_outcome": headline(subject, 200)}
        content = result.content
        if isinstance(content, str):
            content = encodable(content) if content.strip() else "(no output)"
        elif block["name"] == "run_python":
            changes["details"] = {"drew": call.id}  # its card then fetches the figures
        outcome = {"content": content, "is_error": result.is_error, "display": result.display}
        named = {"call": call.id, "tool": block["name"], "subject": call.subject}
        following = next((b for b in transcript.open_calls.values() if b is not block), None)
        activity = describe_call(following) if following else "Thinking"
        transcript.add("result", named | outcome, activity=activity, **changes)

    def concurrent(block: Json) -> bool:
        return block["name"] in tools and tools[block["name"]].concurrent

    for together, neighbours in groupby(list(transcript.open_calls.values()), concurrent):
        blocks = list(neighbours)
        if together and len(blocks) > 1:
            async with asyncio.TaskGroup() as group:
                for block in blocks:
                    group.create_task(answer(block))
        else:
            for block in blocks:
                await answer(block)


async def _run(block: Json, call: _Call, tools: Mapping[str, Tool]) -> Result:
    try:
        if block["name"] not in tools:
            raise ToolError(unknown("tool", block["name"], tools))
        return await tools[block["name"]].run(block["input"], call)
    except (RecordError, WorkspaceLost):
        raise
    except OutcomeUnknown:
        return _UNKNOWN
    except ToolError as error:
        return Result(str(error), is_error=True)
    except Exception as error:
        return Result(f"{type(error).__name__}: {error}", is_error=True)
