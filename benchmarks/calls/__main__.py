"""Time each line of tables/ in a real kernel, at a usual size and at ten times it.

A line misses if it grows faster than its job. From benchmarks/, `python -m calls PART…` times
some parts only.
"""

import argparse

from harness import MISSED

from .playing import PARTS, measure

LARGER = 10
NOISE = 0.1  # seconds, below which growth is not judged
SLACK = 1.5
SQUARED = "instances x files"  # in the comment of a line whose job grows with both
WORST_SHOWN = 20

Row = tuple[str, float, float]


def show(title: str, rows: list[Row], *, judged: bool) -> None:
    print(f"\n{'usual ms':>9}{'10 times':>10}{'ratio':>7}  {title}")
    for what, usual, larger in rows:
        job = LARGER**2 if SQUARED in what else LARGER
        verdict = f"  {MISSED}" if judged and larger > max(SLACK * job * usual, NOISE) else ""
        print(f"{usual * 1000:9,.0f}{larger * 1000:10,.0f}{larger / usual:7.1f}  {what}{verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="PART", help=" ".join(PARTS))
    parts = parser.parse_args().parts
    usual, larger = measure(1, parts), measure(LARGER, parts)
    everything = []
    for part, times in usual.items():
        rows = [(what, time, larger[part][what]) for what, time in times.items()]
        show(part, rows, judged=True)
        everything += [(f"{part}: {what}", *pair) for what, *pair in rows]
    everything.sort(key=lambda row: -row[2])
    show("the slowest", everything[:WORST_SHOWN], judged=False)


main()
