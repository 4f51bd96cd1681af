"""One file's change as the diff view shows it."""

import base64
from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec

from ...core import ipynb
from ...core.text import Json
from . import lines, notebooks, patch
from .patch import Delta

LONGEST_PATCH = 2_000_000
LARGEST_IMAGE = 2 * 2**20
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


def describe(delta: Delta) -> Json:
    row: Json = msgspec.structs.asdict(delta.change)
    suffix = PurePosixPath(delta.change.path).suffix.lower()
    if suffix in _IMAGES and delta.change.binary:
        for side, content in zip(("before", "after"), delta.contents, strict=True):
            if len(content) > LARGEST_IMAGE:
                row["truncated"] = True
            elif content:
                row[side] = (
                    f"data:image/{_IMAGES[suffix]};base64,{base64.b64encode(content).decode()}"
                )
        return row
    if ipynb.is_notebook(delta.change.path):
        empty: Json = {"cells": []}
        old, new = (ipynb.parse(content) if content else empty for content in delta.contents)
        if old and new:
            row["cells"], room = [], LONGEST_PATCH
            for cell in _cells(old["cells"], new["cells"]):
                row["cells"].append(cell | _cut(cell["patch"], max(room, 0)))
                room -= len(cell["patch"])
            return row | ({"truncated": True} if room < 0 else {})
    return row | _cut(patch.text(delta, exact=False), LONGEST_PATCH)


def _cut(text: str, limit: int) -> Json:
    if len(text) <= limit:
        return {"patch": text}
    return {"patch": text[: text.rfind("\n", 0, limit) + 1], "truncated": True}


def _cells(old: list[Json], new: list[Json]) -> Iterator[Json]:
    origins = notebooks.match(old, new)
    kept = [origin for origin in origins if origin is not None]
    moved = {o for h in lines.hunks(sorted(kept), kept) for o in kept[h.new_start : h.new_end]}
    deleted = sorted(set(range(len(old))) - set(kept), reverse=True)
    for index, (cell, origin) in enumerate(zip(new, origins, strict=True)):
        if origin is None:
            yield _cell(index, "added", None, cell)
            continue
        while deleted and deleted[-1] < origin:
            yield _cell(deleted[-1], "deleted", old[deleted.pop()], None)
        was = old[origin]
        if notebooks.source(was) != notebooks.source(cell) or was["cell_type"] != cell["cell_type"]:
            yield _cell(index, "modified", was, cell)
        elif origin in moved:
            yield _cell(index, "moved", was, cell)
        elif was.get("outputs") != cell.get("outputs"):
            yield _cell(index, "outputs", was, cell)
    for origin in reversed(deleted):
        yield _cell(origin, "deleted", old[origin], None)


def _cell(index: int, change: str, old: Json | None, new: Json | None) -> Json:
    sources = (notebooks.source(cell) if cell else b"" for cell in (old, new))
    before, after = (source + b"\n" if source else source for source in sources)
    body = patch.unified(before, after)
    kind = next(cell["cell_type"] for cell in (new, old) if cell)
    return {"index": index, "type": kind, "change": change, "patch": body.decode(errors="replace")}
