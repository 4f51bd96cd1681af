"""Whether the files that agents worked from are still as they were."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from ...agent.tools import EDITS
from ...core.state import Event
from ...store.record import Record
from ...workspace.access.listing import compile_glob
from ...workspace.survey import Stamp, Unknowable, digest, sources_digest, stamps
from . import surveys

# For each path, its digest before and after each merge that does not count as a change.
Change = tuple[str | None, str | None]
Changes = Mapping[str, Sequence[Change]]

_KINDS = ("workspace", "inputs", "result", "check")
_RUNS_CODE = ("run_command", "run_python")


class Freshness:
    """One look at the project, shared by all the questions of one call. It blocks."""

    def __init__(self, record: Record, root: Path, home: Path, notebook: str | None) -> None:
        self._record, self._root, self._home, self._notebook = record, root, home, notebook
        self._digest = cache(lambda path: digest(root / path))
        self._differences = cache(self._compare)

    def unchanged(self, ids: Sequence[str], merges: Changes) -> bool:
        logs = [self._record.events([id], kinds=_KINDS) for id in ids]
        try:
            seen = [item for log in logs for item in self._seen(log)]
        except Unknowable:
            return False
        return all(self._leads_to_now(path, was, merges) for path, was in seen)

    def _leads_to_now(self, path: str, was: str | None, merges: Changes) -> bool:
        versions = {was}
        for before, after in merges.get(path, ()):
            if before in versions:
                versions.add(after)
        return self._digest(path) in versions

    def _seen(self, log: Sequence[Event]) -> Iterator[tuple[str, str | None]]:
        """Paths that may have changed, each with the digest that the agent saw."""
        notes = [event.data for event in log if event.kind == "inputs"]
        calls = [e.data for e in log if e.kind == "result" and e.data["subject"] is not None]
        ran = any(e.kind == "check" or e.data.get("tool") in _RUNS_CODE for e in log)
        ran = ran or any(note.get("everything") for note in notes)
        places = {event.data["isolation"] for event in log if event.kind == "workspace"}
        isolated = not places.isdisjoint({"worktree", "copy"})
        searches = [call for call in calls if call["tool"] in ("search_files", "list_files")]
        opened = {call["subject"] for call in calls if call["tool"] in ("read_file", *EDITS)}

        for call in (call for call in calls if call["tool"] == "read_file"):
            path, sha = call["subject"], call["display"].get("sha256")
            if path != self._notebook and (path.startswith("/") or not isolated):
                yield path, sha and sha[:24]
        for note in (note for note in notes if note.get("notebook", "") == self._notebook):
            if note["sources"] != sources_digest(self._root / note["notebook"]):
                yield note["notebook"], "edited"

        if ran or searches or (isolated and opened):
            for name in [note["survey"] for note in notes if "survey" in note] or [None]:
                if name is None:
                    raise Unknowable
                for path, was in self._differences(name).items():
                    relevant = ran or (isolated and path in opened)
                    if relevant or any(self._covers(call, path, was) for call in searches):
                        yield path, was

    def _covers(self, call: Mapping[str, object], path: str, was: str | None) -> bool:
        folder, display = str(call["subject"]), call["display"]
        assert isinstance(display, dict)
        if call["tool"] == "list_files" and was is not None and path in self._now:
            return False  # a listing shows names alone
        inside = folder in (".", "", path) or path.startswith(f"{folder}/")
        if not (inside and display.get("glob")) or folder == path:
            return inside
        glob = compile_glob(display["glob"])
        return bool(glob.match_file(path) or glob.match_file(path.removeprefix(f"{folder}/")))

    @cached_property
    def _now(self) -> dict[str, Stamp]:
        return stamps(self._root, self._home)

    def _compare(self, survey: str) -> dict[str, str | None]:
        then = surveys.load(self._record, survey)
        differences: dict[str, str | None] = dict.fromkeys(self._now.keys() - then.keys())
        for path, stamp in then.items():
            if path not in self._now or not stamp.same(self._now[path]):
                differences[path] = stamp.digest or "unknown"
        differences.pop(self._notebook or "", None)
        return differences
