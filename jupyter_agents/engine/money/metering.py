"""Counting one agent's spend in its state, and asking for more when a limit is reached."""

import math
from functools import partial
from typing import TYPE_CHECKING

from ...agent.model import Meter
from ...core.errors import InstanceFailed
from .spend import Shortfall, Usage

if TYPE_CHECKING:
    from ..jobs.agent import AgentJob

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def parse_limit(text: str) -> float:
    try:
        limit = float(text.strip().removeprefix("$").replace("_", ""))
    except ValueError:
        limit = math.nan
    if not 0 < limit < math.inf:
        raise ValueError(f"Answer with the new limit as a number, such as 40; not {text!r}.")
    return limit


def meter_for(job: "AgentJob", model: str) -> Meter:
    engine, state = job.engine, job.state
    cost, tokens_in, tokens_out = state.cost, state.input_tokens, state.output_tokens

    def used(usage: Usage) -> None:
        nonlocal cost, tokens_in, tokens_out
        cost = None if cost is None or usage.cost is None else cost + usage.cost
        tokens_in += usage.input_tokens
        tokens_out += usage.output_tokens
        said = {name: getattr(usage, name) for name in ("cost", *_COUNTS)}
        totals = {"cost": cost, "input_tokens": tokens_in, "output_tokens": tokens_out}
        job.record.append(job.id, "usage", said, **totals)

    exhausted = partial(ask_for_more, job)
    return engine.spend.meter(job.batch, model, used=used, exhausted=exhausted, waiting=job.waiting)


async def ask_for_more(job: "AgentJob", shortfall: Shortfall) -> None:
    choices = [f"{shortfall.suggestion:.12g}"]
    summary, which = shortfall.summary, shortfall.which
    answer = await job.engine.desk.ask(job, "spend", summary, choices=choices, limit=which)
    if not answer.approved:
        raise InstanceFailed(
            f"It reached its {shortfall.which}, which was not raised. Its work is kept, and "
            "retry() asks again."
        )
    if answer.by != "settings":
        limit = parse_limit(answer.text) if answer.text else shortfall.suggestion
        job.engine.spend.raise_limit(job.batch, shortfall, limit)
