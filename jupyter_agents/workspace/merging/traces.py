"""Finding a merge again in files and history that the user has worked on since."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from ...core import ipynb
from ..versions.git_store import GitStore
from ..versions.objects import Changes, Edits, Entry, Objects
from . import lines, notebooks
from .threeway import merge_entry

_TELLING_FILES = 200  # of a larger merge, only commits to these are looked into


def found(objects: Objects, changes: Changes, files: Edits) -> set[bool | None]:
    """Whether each of the files has its change. None is for one that is rewritten just there."""
    return {has(objects, path, now, *changes[path]) for path, now in files.items()}


def has(
    objects: Objects, path: str, now: Entry | None, before: Entry | None, after: Entry | None
) -> bool | None:
    if now in (before, after):
        return now == after
    again, fits = merge_entry(objects, path, (before, now, after))
    if not fits:
        return None
    back, apart = merge_entry(objects, path, (after, now, before))
    old, new, text = (_lines(objects, path, entry) for entry in (before, after, now))
    if text == _lines(objects, path, again) or not apart or text != _lines(objects, path, back):
        return True
    added = Counter(new) - Counter(old)
    return bool(added) and added <= Counter(text) - Counter(old)  # moved within the file


def _lines(objects: Objects, path: str, entry: Entry | None) -> list[bytes]:
    """For a notebook, the sources of its cells."""
    content = objects.read(entry.oid) if entry else b""
    if ipynb.is_notebook(path) and (notebook := ipynb.parse(content)):
        return [notebooks.source(cell) for cell in notebook["cells"]]
    return lines.split(content)


def in_history(git: GitStore, commit: str, trailer: str) -> bool:
    """Whether HEAD has the commit, or what it was rewritten to, and no revert after that."""
    objects = git.objects
    parent = objects.commit(commit).parent
    changes, since = objects.changes(parent, commit), f"{parent}..HEAD"
    paths = list(changes)[:_TELLING_FILES]
    touching = set(git.git.text("--literal-pathspecs", "rev-list", since, "--", *paths).split())
    forms, held = _amended(git, commit), False
    for id, message in _log(git, "%B", "--reverse", "--topo-order", since):
        made = objects.changes(objects.commit(id).parent, id) if id in touching else {}
        left = {} if held else {path: made[path][1] for path in made.keys() & changes}
        reverted = re.findall(r"This reverts commit (\w+)", message)
        if forms.intersection(reverted) or _is_reverse(objects, changes, made):
            held = False
        elif id in forms or trailer in message or True in found(objects, changes, left):
            held = True
            forms.add(id)
    return held


def _is_reverse(objects: Objects, changes: Changes, made: Changes) -> bool:
    """Whether a commit takes the changes back and does nothing else, whatever its message."""
    return made.keys() == changes.keys() and all(
        merge_entry(objects, path, (after, made[path][0], before)) == (made[path][1], True)
        for path, (before, after) in changes.items()
    )


def _amended(git: GitStore, commit: str) -> set[str]:
    """The commit, and all that `git commit --amend` has made of it."""
    forms = {commit}
    for (old, _), (new, action) in pairwise(reversed([*_log(git, "%gs", "-g", "HEAD")])):
        if old in forms and action.startswith("commit (amend)"):
            forms.add(new)
    return forms


def _log(git: GitStore, field: str, *options: str) -> Iterator[tuple[str, str]]:
    rows = git.git.text("log", "-z", "--no-show-signature", f"--format=%H {field}", *options, "--")
    return (row.partition(" ")[::2] for row in rows.split("\0") if row)
