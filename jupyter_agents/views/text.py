"""Agents as plain text, for reprs and terminals."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from ..core.state import State
from ..core.status import ACTIVE
from ..core.text import clip, counted, headline, visible
from ..store.record import Record
from .rows import oldest_requests
from .words import is_named, money, status_label, tally

SHOWN = 20
PATCH_SHOWN = 30_000
_BINARY = re.compile(r"^GIT binary patch\n(?:(?!diff --git ).*\n)*", re.MULTILINE)


def describe(record: Record, ids: Sequence[str]) -> str:
    """The cost of a task or a run includes that of its instances."""
    statuses = record.column("status", id=ids)
    ids = [id for id in ids if id in statuses]
    shown = [replace(s, cost=record.cost([s.id])) for s in record.states(ids[:SHOWN])]
    if len(ids) == 1:
        lines = _one(shown[0])
    else:
        lines = _many(shown, [statuses[id] for id in ids], record.cost(ids))
    asks, _ = oldest_requests(record, ids)
    for ask in asks[:SHOWN]:
        lines.append(f"  Needs you ({ask.instance}): {clip(ask.summary, 2000)}")
    # A model's text must not drive the terminal.
    return visible("\n".join(lines))


def readable_patch(patch: str) -> str:
    text = clip(_BINARY.sub("(binary)\n", patch), PATCH_SHOWN, "str() of the diff has all of it.")
    return visible(text.replace("\r\n", "\n").expandtabs(4))


def _one(state: State) -> list[str]:
    lines = [f"{state.kind.capitalize()} {_summary(state)}"]
    if is_named(state):
        lines.append(f"  {state.title}")
    if state.status in ACTIVE and state.activity:
        lines.append(f"  {headline(state.activity)}")
    if state.work and state.work.why:
        lines.append(f"  It works in a managed copy: {state.work.why}")
    if state.work:
        lines += [f"  {line}" for line in state.work.left_out.splitlines()]
    if said := state.error or state.report:
        lines += ["", *clip(said, 1000, "See .report.").expandtabs().splitlines()]
    return lines


def _many(shown: Sequence[State], statuses: Sequence[str], cost: float | None) -> list[str]:
    if not statuses:
        return ["No instances"]
    lines = [f"{counted(len(statuses), 'instance')}: {tally(Counter(statuses))} · {money(cost)}"]
    for state in shown:
        about = state.error or (state.title if is_named(state) else "")
        lines.append(f"  {_summary(state)}" + (about and f" · {headline(about, 60)}"))
    if len(statuses) > SHOWN:
        lines.append(f"  … and {len(statuses) - SHOWN:,} more; see .df")
    return lines


def _summary(state: State) -> str:
    facts = [f"{state.name} ({state.id})", status_label(state.status), money(state.cost)]
    if state.work and state.work.files:
        facts.append(f"{counted(len(state.work.files), 'file')} changed")
    if state.work and (left_out := {*state.work.out_of_scope, *state.work.links}):
        facts.append(f"{len(left_out):,} left out")
    facts += ["reused"] * bool(state.details.get("reused")) + ["scripted"] * state.scripted
    return " · ".join(facts)
