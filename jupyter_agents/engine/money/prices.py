"""What tokens cost: the user's own prices, else those that ship with genai-prices."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...agent.model import Listing, Usage

CACHE_WRITE_FACTOR = 1.25


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


class Price(NamedTuple):
    steps: tuple[tuple[int, Rates], ...]  # the rates for prompts above each length, longest first

    def cost(self, usage: Usage) -> float:
        rates = next(rates for start, rates in self.steps if usage.input_tokens > start)
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        fresh = usage.input_tokens - read - written
        prompt = fresh * rates.input + read * rates.cache_read + written * rates.cache_write
        return (prompt + usage.output_tokens * rates.output) / 1e6

    def worst(self, prompt: int) -> tuple[float, float]:
        """The most that a prompt of up to this length costs, and each token of its reply."""
        rates = next(rates for start, rates in self.steps if prompt > start)
        dearest = max(rates.input, rates.cache_read, rates.cache_write)
        return prompt * dearest / 1e6, rates.output / 1e6


def check_prices(prices: Mapping[str, Any]) -> None:
    for model, given in prices.items():
        if not (
            isinstance(given, Mapping)
            and {"input", "output"} <= given.keys() <= set(Rates._fields)
            and all(isinstance(n, int | float) and 0 <= n < math.inf for n in given.values())
        ):
            raise ValueError(
                f"The price of {model!r} must be like {{'input': 3, 'output': 15}}, in dollars per "
                f"million tokens, with 'cache_read' and 'cache_write' optional; not {given!r}."
            )


def given_price(given: Mapping[str, float]) -> Price:
    return Price(((-1, _rates(given)),))


def listed_price(listing: Listing) -> Price | None:
    """Slow the first time. It reads the package's own data, never the network."""
    import genai_prices

    provider, model = listing
    try:
        listed = genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider)
    except LookupError:
        return None
    found = {name: getattr(listed.model_price, f"{name}_mtok", None) for name in Rates._fields}
    if found["input"] is None or found["output"] is None:
        return None
    starts = {tier.start for price in found.values() for tier in getattr(price, "tiers", ())}
    return Price(
        tuple(
            (start, _rates({k: _above(start, v) for k, v in found.items() if v is not None}))
            for start in sorted({-1, *starts}, reverse=True)
        )
    )


def _above(start: int, price: Any) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price))


def _rates(known: Mapping[str, float]) -> Rates:
    plain = known["input"]
    written = known.get("cache_write", plain * CACHE_WRITE_FACTOR)
    return Rates(plain, known["output"], known.get("cache_read", plain), written)
