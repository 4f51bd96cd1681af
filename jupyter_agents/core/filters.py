"""Choosing agents by status, team, pull request, role and agent."""

from collections.abc import Iterable, Mapping, Sequence

from .errors import unknown
from .state import State
from .status import Status

PR_STATES = ("open", "merged", "closed", "none")


def pr_state(state: State) -> str:
    """Merged wins, whether it was merged here or on the host."""
    pull = state.details.get("pr")
    return "none" if not pull else "merged" if state.status == Status.MERGED else pull["state"]


def where(states: Sequence[State], menus: Mapping[str, str | Iterable[str] | None]) -> list[State]:
    """Two values in one menu mean either, and values in two menus mean both.

    A team or a run counts as a unit: it has a value if any of its members has.
    """
    units: dict[str, list[State]] = {}
    for state in states:
        units.setdefault(state.team or state.id, []).append(state)
    for menu, given in menus.items():
        wanted = {given} if isinstance(given, str) else set(given or ())
        known = {"status": list(Status), "pr": PR_STATES}.get(menu, wanted)
        if wrong := wanted.difference(known):
            raise ValueError(unknown(menu, wrong.pop(), map(str, known)))
        if wanted:
            units = {
                name: members
                for name, members in units.items()
                if any(_value(member, menu) in wanted for member in members)
            }
    return [state for state in states if (state.team or state.id) in units]


def _value(state: State, menu: str) -> object:
    return pr_state(state) if menu == "pr" else getattr(state, menu)
