"""The diff that a person approves."""

from ...workspace.merging.patch import unified


def unified_diff(path: str, before: bytes | None, after: bytes) -> str:
    head = f"--- {'/dev/null' if before is None else 'a/' + path}\n+++ b/{path}\n"
    return head + unified(before or b"", after).decode(errors="backslashreplace")
