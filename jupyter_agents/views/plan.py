"""A run's plan as an SVG graph. Steps flow from left to right."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from html import escape

from ..core.text import Json, headline, visible
from .theme import BORDER, FONT, MUTED, PAPER, TEXT, status_colour
from .words import status_label

WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN = 200, 62, 40, 14, 2


def graph(steps: Sequence[Json]) -> str:
    """Each step has `id`, `role`, `outcome`, `depends_on`, and perhaps `status` and `instance`."""
    known = {step["id"] for step in steps}
    needs = {
        step["id"]: [id for id in step.get("depends_on") or () if id in known] for step in steps
    }
    places = _places(needs)
    width = max((x for x, _ in places.values()), default=0) + WIDTH + MARGIN
    height = max((y for _, y in places.values()), default=0) + HEIGHT + MARGIN
    edges = [_edge(places[before], places[id]) for id in needs for before in needs[id]]
    nodes = [_node(step, *places[step["id"]]) for step in steps]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="The plan as a graph" '
        f'style="font:12px {FONT}">{"".join(edges + nodes)}</svg>'
    )


def _places(needs: dict[str, list[str]]) -> dict[str, tuple[int, int]]:
    depth = dict.fromkeys(needs, 0)
    try:
        for id in TopologicalSorter(needs).static_order():
            depth[id] = max((depth[before] + 1 for before in needs[id]), default=0)
    except CycleError:  # a plan that is being edited may have one; start() refuses it
        depth = {id: index for index, id in enumerate(needs)}
    columns = defaultdict(list)
    for id in needs:
        columns[depth[id]].append(id)
    tallest = max(map(len, columns.values()), default=0)
    places: dict[str, tuple[int, int]] = {}
    for column, ids in sorted(columns.items()):
        # Level with what it follows, so that few edges cross.
        ids.sort(key=lambda id: _mean([places[n][1] for n in needs[id] if n in places]))
        for line, id in enumerate(ids):
            y = (2 * line + tallest - len(ids)) * (HEIGHT + GAP_Y) // 2
            places[id] = (MARGIN + column * (WIDTH + GAP_X), MARGIN + y)
    return places


def _mean(values: Sequence[int]) -> float:
    return sum(values) / max(len(values), 1)


def _edge(start: tuple[int, int], end: tuple[int, int]) -> str:
    x1, y1, x2, y2 = start[0] + WIDTH, start[1] + HEIGHT // 2, end[0], end[1] + HEIGHT // 2
    bend = x2 - GAP_X // 2
    return (
        f'<path d="M{x1} {y1}H{x2 - GAP_X}C{bend} {y1} {bend} {y2} {x2 - 5} {y2}H{x2}'
        f'm-5 -4l5 4l-5 4" style="fill:none;stroke:{MUTED}"/>'
    )


def _node(step: Json, x: int, y: int) -> str:
    status = step.get("status") or "planned"
    outcome = str(step.get("outcome") or "")
    facts = " · ".join(filter(None, [step.get("role"), status_label(status)]))
    lines = [
        (headline(str(step["id"]), 20), f"font-weight:600;fill:{TEXT}"),
        (headline(outcome, 26), f"fill:{TEXT}"),
        (headline(facts, 28), f"font-size:11px;fill:{MUTED}"),
    ]
    texts = "".join(
        f'<text x="12" y="{19 + 16 * index}" style="{style}">{escape(visible(text))}</text>'
        for index, (text, style) in enumerate(lines)
    )
    return (
        f'<g transform="translate({x} {y})" data-instance="{escape(step.get("instance") or "")}">'
        f"<title>{escape(visible(headline(outcome, 400)))}</title>"
        f'<rect width="{WIDTH}" height="{HEIGHT}" rx="2" style="fill:{PAPER};stroke:{BORDER}"/>'
        f'<rect width="4" height="{HEIGHT}" style="fill:{status_colour(status)}"/>{texts}</g>'
    )
