"""Teams: who may write to whom, and delivering what they write."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..agent.inbox import post
from ..agent.tool import Call, Result, Tool, tool
from ..core.errors import ToolError
from ..core.state import State
from ..core.status import Status
from ..store.record import Record

if TYPE_CHECKING:
    from .jobs.agent import AgentJob

Links = str | list[list[str]]

COORDINATOR = "coordinator"
MAX_MESSAGE = 20_000  # characters
MAX_EXCHANGE = 10  # messages from one agent to another


def check_links(links: Any) -> Links:
    if isinstance(links, str):
        if links in ("all", COORDINATOR):
            return links
    elif isinstance(links, Sequence | set) and all(
        isinstance(pair, tuple | list) and len(pair) == 2 for pair in links
    ):
        return sorted([str(sender), str(to)] for sender, to in links)
    raise ValueError(
        f'links takes "all", "coordinator" or (from, to) pairs of names; not {links!r}.'
    )


def form(record: Record, team: str, links: Links) -> None:
    record.prefer(f"team:{team}", links)


def links_of(record: Record, team: str | None) -> Links | None:
    links: Links | None = record.preference(f"team:{team}")
    return links


def _linked(record: Record, sender: State) -> dict[str, State]:
    """By name. Of several with one name, as re-runs leave, the latest counts."""
    links = links_of(record, sender.team) or []
    members = {s.name: s for s in record.select(team=sender.team, kind="instance")}
    hub = COORDINATOR if COORDINATOR in members else next(iter(members))

    def linked(name: str) -> bool:
        if isinstance(links, str):
            return links == "all" or hub in (sender.name, name)
        return [sender.name, name] in links

    return {name: s for name, s in members.items() if s.id != sender.id and linked(name)}


def _listening(member: State) -> bool:
    """A run's coordinator is woken by a message; anyone else must still be at work."""
    asleep = member.status == Status.DONE and member.name == COORDINATOR and bool(member.parent)
    return member.busy or member.status == Status.INTERRUPTED or asleep


def introduction(record: Record, state: State) -> list[str]:
    if not state.team:
        return []
    others = "\n".join(f"- {name}: {s.title}" for name, s in _linked(record, state).items())
    return [
        f"You are {state.name!r} in a team. Write to a teammate only to pass on or get something "
        "that changes their work or yours."
        + (f" So far you can write to:\n{others}" if others else "")
    ]


class Letter(Struct):
    to: str
    text: str


def message_tool(job: "AgentJob") -> Tool:
    record = job.record

    @tool(Letter)
    async def message_teammate(letter: Letter, call: Call) -> Result:
        """Send a message to a teammate, by name. They read it at their next step, and any reply
        reaches you the same way, so go on with your work meanwhile."""
        with record.transaction():
            sent = [event.data for event in record.events([job.id], kinds=["teammate"])]
            # After a restart, this very call may have been made already.
            entry = next((entry for entry in sent if entry["call"] == job.once(call)), None)
            if entry is None:
                sender = job.state
                refused = _deliver(job, sender, letter, [e["to"] for e in sent if not e["refused"]])
                about = {"sender": sender.name, "to": letter.to, "text": letter.text[:MAX_MESSAGE]}
                entry = {"call": job.once(call), **about, "refused": refused}
                record.append(job.id, "teammate", entry)
        if entry["refused"]:
            raise ToolError(f"Not sent. {entry['refused']}")
        return Result(f"Sent to {letter.to}.")

    return message_teammate


def _deliver(job: "AgentJob", sender: State, letter: Letter, earlier: list[str]) -> str | None:
    """Why not, if it is refused."""
    linked = _linked(job.record, sender)
    to = linked.get(letter.to) or next((s for s in linked.values() if s.id == letter.to), None)
    if to is None or not _listening(to):
        why = f"is {to.status}" if to else "is not a teammate that you are linked to"
        reachable = ", ".join(name for name, member in linked.items() if _listening(member))
        return f"{letter.to!r} {why}. You can reach: {reachable or 'nobody'}."
    if not 0 < len(letter.text.strip()) <= MAX_MESSAGE:
        return f"A message must have from 1 to {MAX_MESSAGE:,} characters."
    if earlier.count(to.name) + earlier.count(to.id) >= MAX_EXCHANGE:
        return f"You have sent {to.name} {MAX_EXCHANGE} messages, the limit. Finish on your own."
    post(job.record, to.id, letter.text, "teammate", sender=sender.name)
    if to.status == Status.DONE:
        job.engine.launch(to)
    return None
