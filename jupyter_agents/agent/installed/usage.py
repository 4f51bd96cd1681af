"""Turning a session's running totals into what was used since the last report."""

import math

from acp import schema

from ...core.text import Json


def totals_of(update: schema.UsageUpdate) -> Json:
    totals: Json = {}
    # Agents report zero for a model whose price they do not know.
    if (cost := update.cost) and cost.currency == "USD" and 0 < cost.amount < math.inf:
        totals["cost"] = cost.amount
    if tokens := update.cumulative_usage:
        totals["input_tokens"] = tokens.input_tokens or 0
        totals["output_tokens"] = tokens.output_tokens or 0
    return totals


def growth(before: Json, now: Json) -> Json:
    """A total that fell was started again with the agent's process."""
    grown = {name: total - before.get(name, 0) for name, total in now.items()}
    return {name: more if more > 0 else now[name] for name, more in grown.items() if more}
