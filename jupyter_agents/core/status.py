"""The statuses of instances, tasks and runs."""

from enum import StrEnum


class Status(StrEnum):
    PLANNING = "planning"
    PLANNED = "planned"
    BLOCKED = "blocked"
    QUEUED = "queued"
    RUNNING = "running"
    NEEDS_YOU = "needs_you"
    NEEDS_REVIEW = "needs_review"
    DONE = "done"
    MERGED = "merged"
    DISCARDED = "discarded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"

    def __repr__(self) -> str:
        return repr(self.value)


# An engine is at work on it, and it is interrupted if that engine goes away.
ACTIVE = frozenset({Status.PLANNING, Status.QUEUED, Status.RUNNING, Status.NEEDS_YOU})
# It has a report.
FINISHED = frozenset({Status.DONE, Status.NEEDS_REVIEW, Status.MERGED, Status.DISCARDED})
# It ended early, and `retry` goes on from there.
STOPPED = frozenset({Status.FAILED, Status.CANCELLED, Status.INTERRUPTED, Status.BLOCKED})


def is_busy(kind: str, status: str) -> bool:
    """A planned instance starts by itself; a planned run waits for its user."""
    return status in ACTIVE or (status == Status.PLANNED and kind == "instance")
