"""Telling a moved file from one deleted and another added."""

from collections import Counter, defaultdict

from ..versions.objects import SUBMODULE, Changes, Objects
from . import lines

_COMMON = 20  # a line in more files than this says nothing about where one went


def renames(objects: Objects, changes: Changes) -> dict[str, str]:
    """The new path of each deleted file that at least half lives on in an added one."""
    files = {
        p: pair for p, pair in changes.items() if all(not e or e.mode != SUBMODULE for e in pair)
    }
    gone = {path: old.oid for path, (old, new) in files.items() if old and not new}
    come = {path: new.oid for path, (old, new) in files.items() if new and not old}
    if not gone or not come:
        return {}
    contents = objects.read_all([*gone.values(), *come.values()])
    pieces = {oid: set(lines.split(content)) for oid, content in contents.items()}
    weight = {oid: sum(map(len, found)) for oid, found in pieces.items()}
    holders: dict[bytes, list[str]] = defaultdict(list)
    copies: dict[str, list[str]] = defaultdict(list)
    for path, oid in come.items():
        copies[oid].append(path)
        for piece in pieces[oid]:
            holders[piece].append(path)
    scores = []
    for path, oid in gone.items():
        rare = (holders[piece] for piece in pieces[oid] if len(holders[piece]) <= _COMMON)
        likely = Counter(new for paths in rare for new in paths).most_common(3)
        for new in {*copies[oid][:_COMMON], *dict(likely)} if weight[oid] else ():
            shared = sum(map(len, pieces[oid] & pieces[come[new]]))
            same_name = path.rpartition("/")[2] == new.rpartition("/")[2]
            scores.append((shared / max(weight[oid], weight[come[new]]), same_name, path, new))
    moved = {}
    for score, _, path, new in sorted(scores, reverse=True):
        if score >= 0.5 and path not in moved and new in come:
            moved[path] = new
            del come[new]
    return moved
