"""Agents as plain text, for reprs and terminals."""

import re
from collections import Counter
from collections.abc import Sequence

from ..core.requests import Ask
from ..core.state import State
from ..core.status import ACTIVE
from ..core.text import clip, counted, headline, visible
from .words import is_named, money, status_label, tally

SHOWN = 20
PATCH_SHOWN = 30_000
_BINARY = re.compile(r"^GIT binary patch\n(?:(?!diff --git ).*\n)*", re.MULTILINE)


def describe(states: Sequence[State], asks: Sequence[Ask] = ()) -> str:
    lines = _one(states[0]) if len(states) == 1 else _many(states)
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


def _many(states: Sequence[State]) -> list[str]:
    if not states:
        return ["No instances"]
    counts = tally(Counter(state.status for state in states))
    costs = [state.cost for state in states if state.cost is not None]
    cost = money(sum(costs) if len(costs) == len(states) else None)
    lines = [f"{counted(len(states), 'instance')}: {counts} · {cost}"]
    for state in states[:SHOWN]:
        about = state.error or (state.title if is_named(state) else "")
        lines.append(f"  {_summary(state)}" + (about and f" · {headline(about, 60)}"))
    if len(states) > SHOWN:
        lines.append(f"  … and {len(states) - SHOWN:,} more; see .df")
    return lines


def _summary(state: State) -> str:
    facts = [f"{state.name} ({state.id})", status_label(state.status), money(state.cost)]
    if state.work and state.work.files:
        facts.append(f"{counted(len(state.work.files), 'file')} changed")
    if state.work and (left_out := {*state.work.out_of_scope, *state.work.links}):
        facts.append(f"{len(left_out):,} left out")
    facts += ["reused"] * bool(state.details.get("reused")) + ["scripted"] * state.scripted
    return " · ".join(facts)
