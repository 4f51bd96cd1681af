"""What an agent has said and done, cut to a size that a person or a lead can take in."""

from ..agent import history
from ..core.errors import unknown
from ..core.state import State
from ..store.record import Record

MAX_PULL = 60_000
VIEWS = ("report", "outline", "messages")


def cut(text: str, limit: int, advice: str) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Cut at {limit:,} of {len(text):,} characters. {advice}]"


def pull(record: Record, state: State, view: str) -> str:
    if view not in VIEWS:
        raise ValueError(unknown("view", view, VIEWS))
    if view == "report":
        if state.report is None:
            return f"No report: it is {state.status}. {state.error or state.activity}".strip()
        return cut(state.report, MAX_PULL, "The user has all of it, as .report.")
    events = record.events([state.id], kinds=history.KINDS)
    if view == "outline":
        text = "\n".join(history.outline(events))
    else:
        text = "\n\n".join(history.messages(events))
    if len(text) <= MAX_PULL:
        return text
    return f"[Cut: the newest {MAX_PULL:,} of {len(text):,} characters.]\n{text[-MAX_PULL:]}"
