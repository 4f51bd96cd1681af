"""Comparing and merging notebooks by cell. Only a cell's source can conflict."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...core import ipynb
from ...core.text import Json
from . import lines

_MISSING: Any = object()


def source(cell: Json) -> bytes:
    return ipynb.source(cell).encode(errors="surrogatepass")


def match(old: Sequence[Json], new: Sequence[Json]) -> list[int | None]:
    """For each new cell, the index of the old one that it comes from."""
    ids = {cell["id"]: index for index, cell in enumerate(old) if cell.get("id")}
    origins = [ids.pop(cell.get("id"), None) for cell in new]
    if any(origin is not None for origin in origins):
        return origins
    # Without ids to go by: cells in the same place, or alike.
    i = 0
    texts = [[source(cell) for cell in cells] for cells in (old, new)]
    origins = []
    for hunk in lines.hunks(*texts):
        origins += range(i, hunk.start)
        before, after = old[hunk.start : hunk.end], new[hunk.new_start : hunk.new_end]
        origins += [None if k is None else hunk.start + k for k in _alike(before, after)]
        i = hunk.end
    return [*origins, *range(i, len(old))]


def _alike(old: Sequence[Json], new: Sequence[Json]) -> Sequence[int | None]:
    origins: list[int | None] = [None] * len(new)
    if len(old) * len(new) > 1:
        from nbdime.diffing.generic import compare_strings_approximate as similar

        start = 0
        for j, cell in enumerate(new):
            for i in range(start, min(start + 20, len(old))):
                if similar(*(ipynb.source(c)[:1000] for c in (old[i], cell)), threshold=0.6):
                    origins[j], start = i, i + 1
                    break
    in_place = len(old) == len(new) and all(i in (None, j) for j, i in enumerate(origins))
    return range(len(old)) if in_place else origins


def merge(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool] | None:
    """As `lines.merge`, with any markers inside cells. None unless all three are notebooks."""
    old, mine, other = map(ipynb.parse, (base, ours, theirs))
    if not (old and mine and other):
        return None
    cells, clean = _merge_cells(old["cells"], mine["cells"], other["cells"])
    merged = _merge_values(old | {"cells": []}, mine | {"cells": []}, other | {"cells": []})
    merged["nbformat_minor"] = max(side.get("nbformat_minor", 0) for side in (mine, other))
    merged["cells"] = _with_ids(cells) if merged["nbformat_minor"] >= 5 else cells
    return ipynb.dump(merged, like=ours), clean


def _merge_cells(old: list[Json], ours: list[Json], theirs: list[Json]) -> tuple[list[Json], bool]:
    kept: list[dict[int, Json]] = []  # each side's cells by origin, in its order
    added: dict[int, list[Json]] = defaultdict(list)  # new cells, by the old one they follow
    for cells in (ours, theirs):
        kept.append({})
        earlier = {(after, source(cell)) for after, new in added.items() for cell in new}
        after = -1
        for cell, origin in zip(cells, match(old, cells), strict=True):
            if origin is not None:
                kept[-1][after := origin] = cell
            elif (after, source(cell)) not in earlier:
                added[after].append(cell)
    mine, other = kept
    order = list(other if list(mine) == sorted(mine) else mine)
    for index in sorted(set(range(len(old))) - set(order)):
        order.insert(order.index(index - 1) + 1 if index else 0, index)
    merged, clean = list(added[-1]), True
    for index in order:
        joint, apart = _merge_cell(old[index], mine.get(index), other.get(index))
        merged += [joint, *added[index]] if joint else added[index]
        clean &= apart
    return merged, clean


def _merge_cell(old: Json, ours: Json | None, theirs: Json | None) -> tuple[Json | None, bool]:
    left = ours or theirs
    if not left or (not (ours and theirs) and source(left) == source(old)):
        return None, True
    text, clean = lines.merge(*(source(cell) if cell else b"" for cell in (old, ours, theirs)))
    ours, theirs = ours or left, theirs or left
    cell: Json = _merge_values(old, ours, theirs)
    same = next((side for side in (ours, theirs) if source(side) == text), None)
    parts = [line.decode(errors="surrogatepass") for line in lines.split(text)]
    cell["source"] = same["source"] if same else parts
    if cell["cell_type"] != "code":
        return {k: v for k, v in cell.items() if k not in ("outputs", "execution_count")}, clean
    ran = [side for side in (ours, theirs) if _run(side) != _run(old)]
    # If both ran it, keep the outputs that belong to the merged source.
    shown = (same or {}) if len(ran) == 2 else next(iter(ran), old)
    cell.pop("attachments", None)
    return cell | _run(shown), clean


def _run(cell: Json) -> Json:
    return {"execution_count": cell.get("execution_count"), "outputs": cell.get("outputs", [])}


def _merge_values(old: Any, ours: Any, theirs: Any) -> Any:
    """Each side's changes, key by key. Ours win where both changed one value."""
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs if ours == old else ours
    known = old if isinstance(old, dict) else {}
    merged = {
        key: _merge_values(*(side.get(key, _MISSING) for side in (known, ours, theirs)))
        for key in ours | theirs
    }
    return {key: value for key, value in merged.items() if value is not _MISSING}


def _with_ids(cells: list[Json]) -> list[Json]:
    named: dict[str, Json] = {}
    for cell in cells:
        id = cell.get("id")
        while not id or id in named:
            id = hashlib.sha1(f"{id}{len(named)}".encode() + source(cell)).hexdigest()[:8]
        named[id] = cell | {"id": id}
    return list(named.values())
