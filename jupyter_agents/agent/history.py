"""An agent's history as text: for people, for a lead, and to summarise when it grows too long."""

from collections.abc import Iterator, Sequence

import msgspec

from ..core.state import Event
from ..core.text import clip, headline
from . import prompts
from .calls import describe_call
from .interface import Host
from .model import ContextFull, Conversation, Meter, Model
from .transcript import text_of

KINDS = ("message", "reply", "result", "check", "compacted")
_MOST_TO_SUMMARISE = 400_000  # characters
_LEAST_TO_SUMMARISE = 1_000


def outline(events: Sequence[Event]) -> Iterator[str]:
    """One line for each step."""
    for event in events:
        data = event.data
        if event.kind == "message":
            yield f"{data['source']}: {headline(data['text'], 160)}"
        elif event.kind == "reply":
            if said := headline(text_of(data["content"]), 160):
                yield f"agent: {said}"
            yield from (f"  {describe_call(b)}" for b in data["content"] if b["type"] == "tool_use")
        elif event.kind == "result" and data["is_error"]:
            yield f"  {data['tool']} failed: {headline(text_of(data['content']), 160)}"
        elif event.kind == "check":
            yield f"check: exit code {data['exit_code']}"


def messages(events: Sequence[Event], each: int = 4_000) -> Iterator[str]:
    """What was said and done, with calls and results cut to about `each` characters."""
    for event in events:
        data = event.data
        if event.kind in ("message", "compacted"):
            yield f"[{data.get('source', 'summary')}]\n{data['text']}"
        elif event.kind == "reply":
            if said := text_of(data["content"]):
                yield f"[agent]\n{said}"
            for block in (block for block in data["content"] if block["type"] == "tool_use"):
                given = msgspec.json.encode(block["input"]).decode()
                yield f"[call {block['name']}]\n{clip(given, each)}"
        elif event.kind == "result":
            yield f"[result of {data['tool']}]\n{clip(text_of(data['content']), each)}"


async def summarise(host: Host, model: Model, meter: Meter, full: Conversation) -> str:
    """What an agent needs besides its brief, to go on in a new conversation."""
    events = host.record.events([host.id], kinds=KINDS)
    start = max((i for i, event in enumerate(events) if event.kind == "compacted"), default=0)
    history = "\n\n".join(messages(events[start:]))
    room = min(_MOST_TO_SUMMARISE, full.tokens * 2)
    while True:
        request = Conversation(full.model, prompts.SUMMARISER, [])
        request.append(
            "user", [{"type": "text", "text": prompts.to_summarise(clip(history, room))}]
        )
        try:
            summary = text_of((await model.reply(request, meter, host)).content)
            break
        except ContextFull:
            room //= 2
            if room < _LEAST_TO_SUMMARISE:
                raise
        finally:
            host.end_text()
    # People's words are kept as they were: a summary must not soften an instruction.
    instructions = [
        event.data["text"]
        for event in events
        if event.kind == "message" and event.data["source"] in ("user", "task")
    ]
    steps = clip("\n".join(outline(events[1:])), room // 8)
    return prompts.after_summary(summary, steps, instructions)
