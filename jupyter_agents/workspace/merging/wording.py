"""Naming files in an error."""

from collections.abc import Sequence

from ...core.text import encodable


def listed(paths: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(paths) - limit:,} more" if len(paths) > limit else ""
    return encodable(", ".join(paths[:limit])) + more
