"""How the client pays: it reserves the worst case, then settles what was used."""

from typing import NamedTuple, Protocol

from msgspec import Struct


class Usage(Struct, frozen=True):
    cost: float | None = None  # None when the model has no known price
    input_tokens: int = 0  # cache reads and writes included
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Listing(NamedTuple):
    """Where a model is on the price list."""

    provider: str
    model: str


class Hold(Protocol):
    @property
    def max_tokens(self) -> int: ...

    def settle(self, usage: Usage | None) -> None:
        """Release the hold, and charge for `usage` if the request cost anything."""


class Meter(Protocol):
    async def reserve(self, listing: Listing, prompt: int, output: int) -> Hold:
        """Room for at most `prompt` tokens in, and `output` tokens out or as many as fit."""
