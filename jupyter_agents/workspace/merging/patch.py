"""Changes as text that `git apply` takes."""

import base64
import os
import zlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...core.text import encodable, is_binary
from ...core.work import FileChange
from ..versions.objects import SUBMODULE, Entry
from ..versions.store import Store
from . import lines
from .lines import Hunk
from .renames import renames

CONTEXT = 3


class Delta(NamedTuple):
    """One file's change."""

    change: FileChange
    paths: tuple[str, str]  # old and new, from the top of the store
    entries: tuple[Entry | None, Entry | None]
    contents: tuple[bytes, bytes]
    hunks: list[Hunk]


def deltas(store: Store, base: str | None, head: str | None) -> Iterator[Delta]:
    objects = store.objects
    changes = objects.changes(base, head)
    moved = renames(objects, changes)
    origins = {new: old for old, new in moved.items()}
    stored = objects.read_all(
        e.oid for p in changes.values() for e in p if e and e.mode != SUBMODULE
    )
    for path in (path for path in changes if path not in moved):
        origin = origins.get(path, path)
        old, new = changes[origin][0], changes[path][1]
        before, after = (stored.get(entry.oid, b"") if entry else b"" for entry in (old, new))
        binary = is_binary(before) or is_binary(after)
        hunks = [] if binary else lines.hunks(lines.split(before), lines.split(after))
        kind: Literal["added", "modified", "deleted", "renamed"] = (
            "added" if not old else "deleted" if not new else "modified"
        )
        change = FileChange(
            encodable(store.shown(path)),
            added=sum(hunk.new_end - hunk.new_start for hunk in hunks),
            removed=sum(hunk.end - hunk.start for hunk in hunks),
            change=kind if origin == path else "renamed",
            old_path=None if origin == path else encodable(store.shown(origin)),
            binary=binary,
        )
        yield Delta(change, (origin, path), (old, new), (before, after), hunks)


def text(delta: Delta, *, exact: bool = True) -> str:
    """The patch. If not `exact`, it is for reading: binary data is left out."""
    (old, new), (before, after) = delta.entries, delta.contents
    if old and new and old.mode[:2] != new.mode[:2]:  # git has no patch from a file to a link
        halves = ((old, None), (before, b"")), ((None, new), (b"", after))
        return "".join(
            text(delta._replace(entries=e, contents=c, hunks=lines.hunks(*map(lines.split, c))))
            for e, c in halves
        )
    a, b = _quoted("a/" + delta.paths[0]), _quoted("b/" + delta.paths[1])
    head = [f"diff --git {a} {b}"]
    if old and new and old.mode != new.mode:
        head += [f"old mode {old.mode}", f"new mode {new.mode}"]
    elif old and not new:
        head.append(f"deleted file mode {old.mode}")
    elif new and not old:
        head.append(f"new file mode {new.mode}")
    if delta.paths[0] != delta.paths[1]:
        head += [f"rename from {_quoted(delta.paths[0])}", f"rename to {_quoted(delta.paths[1])}"]
    if before == after:
        return "\n".join([*head, ""])
    if not delta.change.binary:
        names = (n + "\t" * (" " in n) if e else "/dev/null" for n, e in ((a, old), (b, new)))
        start = "\n".join([*head, "--- {}\n+++ {}\n".format(*names)])
        body = unified(before, after, delta.hunks)
        readable = body.decode(errors="replace")
        if not exact or readable.encode() == body:
            return start + readable
    width = next(len(entry.oid) for entry in delta.entries if entry)
    head.append("index " + "..".join(e.oid if e else "0" * width for e in delta.entries))
    data = ["GIT binary patch", *_literal(after), *_literal(before)]
    return "\n".join([*head, *(data if exact else [f"Binary files {a} and {b} differ"]), ""])


def unified(before: bytes, after: bytes, hunks: list[Hunk] | None = None) -> bytes:
    old, new = lines.split(before), lines.split(after)
    groups: list[list[Hunk]] = []
    for hunk in lines.hunks(old, new) if hunks is None else hunks:
        if not groups or hunk.start - groups[-1][-1].end > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    rows = []
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(CONTEXT, first.start), min(CONTEXT, len(old) - last.end)
        done = first.start - lead
        spans = _span(done, last.end + trail), _span(first.new_start - lead, last.new_end + trail)
        rows.append(b"@@ -%s +%s @@\n" % spans)
        for hunk in group:
            rows += [b" " + line for line in old[done : hunk.start]]
            rows += [b"-" + line for line in old[hunk.start : hunk.end]]
            rows += [b"+" + line for line in new[hunk.new_start : hunk.new_end]]
            done = hunk.end
        rows += [b" " + line for line in old[done : done + trail]]
    return b"".join(
        r if r.endswith(b"\n") else r + b"\n\\ No newline at end of file\n" for r in rows
    )


def _span(start: int, end: int) -> bytes:
    return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)


def _literal(content: bytes) -> Iterator[str]:
    yield f"literal {len(content)}"
    packed = zlib.compress(content)
    for start in range(0, len(packed), 52):
        size = len(row := packed[start : start + 52])
        yield chr(size + (64 if size <= 26 else 70)) + base64.b85encode(row, pad=True).decode()
    yield ""


def _quoted(path: str) -> str:
    if path.isprintable() and not set(path) & set('"\\'):
        return path
    plain = set(range(32, 127)) - set(b'"\\')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in os.fsencode(path)) + '"'
