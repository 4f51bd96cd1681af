"""A made-up shop's orders, and a script for studying each of its regions."""

import json
import re

import numpy as np
import pandas as pd

from ..testing import Request, Turn, call

FILES = {
    "NOTES.md": """\
# The orders table

One row for each order. `revenue` is in euros.
An order with `refunded` set earns nothing: leave it out of all totals.
The new checkout went live on 2025-07-01.
"""
}
_EFFECTS = {"Alps": 0.22, "Baltic": 0.0, "Iberia": -0.18, "Nordics": 0.12, "Rhine": 0.01}

_ANALYSIS = """\
import json
import matplotlib.pyplot as plt

kept = orders[(orders.region == {region!r}) & ~orders.refunded]
before, after = (part.revenue for _, part in kept.groupby(kept.day >= "2025-07-01"))
error = (before.sem() ** 2 + after.sem() ** 2) ** 0.5
change, margin = 100 * (after.mean() / before.mean() - 1), 196 * error / before.mean()
print(json.dumps(dict(orders=len(kept), change_pct=round(change, 1), margin_pct=round(margin, 1))))
kept.resample("MS", on="day").revenue.mean().plot(figsize=(5, 2), title="Mean order, {region}");"""


def orders() -> pd.DataFrame:
    """A year of orders, in which a new checkout moved some regions and not others."""
    random, count = np.random.default_rng(3), 12_000
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 365, count), unit="D")
    table = pd.DataFrame({"day": days, "region": random.choice(list(_EFFECTS), count)})
    effect = 1 + table.region.map(_EFFECTS) * (table.day >= "2025-07-01")
    revenue = (random.gamma(4, 12, count) * effect).round(2)
    return table.assign(revenue=revenue, refunded=random.random(count) < 0.04)


def _study(request: Request) -> Turn:
    """The steps are scripted; the figures are what the code really printed."""
    region = next(name for name in _EFFECTS if name in request.opening.partition("\n")[0])
    if request.turn == 0:
        return Turn("First, what the columns mean.", call("read_file", path="NOTES.md"))
    if request.turn == 1:
        code = _ANALYSIS.format(region=region)
        return Turn("I'll compare orders before and after.", call("run_python", code=code))
    found = json.loads(re.findall(r"^\{.*\}$", request.results[1], re.MULTILINE)[0])
    change, margin = found["change_pct"], found["margin_pct"]
    verdict = "unclear" if abs(change) < margin else "rose" if change > 0 else "fell"
    if request.turn == 2:
        return Turn("", call("submit_result", value=found | {"verdict": verdict}))
    said = "did not clearly change" if verdict == "unclear" else verdict
    return Turn(
        f"The mean order in {region} **{said}**: {change:+}% ± {margin}. I split the year at the "
        "launch (`NOTES.md:5`) and left out refunds (`NOTES.md:4`)."
    )


def _compare(request: Request) -> str:
    findings = re.findall(
        r"The mean order in (\w+) \*\*(.+?)\*\*: (\S+ ± [\d.]+\d)", request.opening
    )
    evidence = "\n".join(f"- {region} {said}: {size}" for region, said, size in findings)
    fell = " and ".join(region for region, said, _ in findings if said == "fell")
    return (
        f"Not everywhere: look into {fell} first.\n\n**Evidence**\n\n{evidence}\n\n"
        "**Shared:** all split at the launch and left out refunds (`NOTES.md:4-5`).\n\n"
        "**Conflicts:** the regions moved in opposite directions, and none rules out the season."
    )


SCRIPTS = {"did the mean order": _study, "Should we keep": _compare}
