"""Re-running cells: telling a message or a merge that has been made before from a new one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from ...core.state import Event, State
from ...core.text import Json
from ...core.work import Merged
from ...store.record import Record
from ..waiting import family

_REMEMBERED_RUNS = 100


@dataclass(frozen=True)
class Origin:
    run: str  # one run of a cell, or of a script
    cell: str | None = None
    notebook: str | None = None  # relative to the project

    @property
    def marks(self) -> Json:
        return {"run": self.run, "cell": self.cell}

    def made(self, event: Event) -> bool:
        """Whether an earlier run of this cell could have. Some front ends do not name cells."""
        cell = event.data.get("cell")
        earlier = event.data.get("run") not in (None, self.run)
        return earlier and (None in (self.cell, cell) or self.cell == cell)


@dataclass
class _Run:
    asked: Counter[object] = field(default_factory=Counter)
    merged: set[str] = field(default_factory=set)


class Replay:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._runs: dict[str, _Run] = {}
        # For each agent that a re-run returned: how far its history has been gone over again.
        self._reached: dict[str, int] = {}

    def _run(self, origin: Origin) -> _Run:
        if origin.run not in self._runs and len(self._runs) >= _REMEMBERED_RUNS:
            del self._runs[next(iter(self._runs))]
        return self._runs.setdefault(origin.run, _Run())

    def count(self, origin: Origin, what: object) -> int:
        """How often this run has now asked for it."""
        asked = self._run(origin).asked
        asked[what] += 1
        return asked[what]

    def merged_in(self, origin: Origin) -> set[str]:
        return self._run(origin).merged

    def rewind(self, id: str) -> None:
        self._reached[id] = 0

    def was_sent(self, id: str, text: str, origin: Origin) -> bool:
        """True if the cell's last run sent this too. From then on, this run is its last."""
        nth = self.count(origin, (id, text))
        said = [e for e in self._record.events([id], kinds=["inbox", "resent"]) if origin.made(e)]
        last_runs = {event.data["cell"]: event.data["run"] for event in said}
        letters = sorted(
            {
                event.data.get("inbox", event.seq)
                for event in said
                if event.data["text"] == text
                and (not event.data["cell"] or last_runs[event.data["cell"]] == event.data["run"])
            }
        )
        # A run's merges take in the follow-ups of its instances.
        replayed = self._reached.keys() & {id, self._record.state(id).parent}
        if nth > len(letters):
            for other in replayed:
                del self._reached[other]
            return False
        self._record.append(id, "resent", {"text": text, "inbox": letters[nth - 1], **origin.marks})
        for other in replayed:
            self._reached[other] = max(self._reached[other], letters[nth - 1])
        return True

    def earlier_merge(
        self, state: State, paths: Sequence[str] | None, origin: Origin
    ) -> Merged | None:
        """What this call returned last time, before the follow-ups that are yet to be replayed."""
        self.merged_in(origin).add(state.id)
        if (reached := self._reached.get(state.id)) is None:
            return None
        log = self._record.events(family(self._record, [state.id]), kinds=["inbox", "merged"])
        for event in (event for event in log if event.seq > reached):
            if event.kind == "merged":
                merged = msgspec.convert(event.data["merge"], Merged)
                same = event.data["paths"] == (paths and list(paths))
                if same and origin.made(event) and merged in state.merges:
                    self._reached[state.id] = event.seq
                    return merged
            elif "run" in event.data:
                # A merge that had nothing left to do logged nothing, and must do nothing again.
                last = next((e for e in log if e.seq == reached and e.kind == "merged"), None)
                before = last and msgspec.convert(last.data["merge"], Merged)
                return before if before and before.complete and before in state.merges else None
        return None
