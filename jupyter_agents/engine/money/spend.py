"""Hard limits on money: each request reserves its worst case before it is sent."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from ...agent.model import Listing, Meter, Usage
from ...core.errors import RecordError
from ...store.ledger import Account, Kind, Ledger
from ...store.record import Record
from .prices import Price, given_price, listed_price

__all__ = ["Shortfall", "Spend", "Usage"]

LEAST_MAX_TOKENS = 2_048
POLL_SECONDS = 0.25  # for what other kernels release, and for settings that change


class Limits(Protocol):
    @property
    def daily_limit(self) -> float | None: ...

    @property
    def token_limit(self) -> int | None: ...

    @property
    def tiers(self) -> Mapping[str, str]: ...

    @property
    def prices(self) -> Mapping[str, Mapping[str, float]]: ...


class Shortfall(Struct, frozen=True):
    """A limit that leaves no room for even the smallest request."""

    which: Kind
    limit: float
    spent: float
    needed: float

    @property
    def suggestion(self) -> float:
        """The limit doubled, as often as it takes. So siblings mostly ask for the same."""
        suggested = 2 * self.limit or 1.0
        while suggested < self.spent + self.needed:
            suggested *= 2
        return suggested

    @property
    def summary(self) -> str:
        if self.which == "token_limit":
            return (
                f"This model has no known price, and the next request could pass the limit of "
                f"{self.limit:,.0f} tokens. Raise it to {self.suggestion:,.0f}?"
            )
        name = "today's limit" if self.which == "daily_limit" else "the spend limit"
        return (
            f"The next request could pass {name} of {_dollars(self.limit)}. "
            f"Raise it to {_dollars(self.suggestion)}?"
        )


class Spend:
    def __init__(self, record: Record, owner: str, settings: Limits) -> None:
        self._record, self._owner, self._settings = record, owner, settings
        self._ledger = Ledger(record)
        self._listed: dict[Listing, Price | None] = {}
        self._looking_up = asyncio.Lock()
        self._lines: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._released = asyncio.Event()
        self._unsettled: list[tuple[_Hold, Usage | None]] = []

    def open_account(self, batch: str, limit: float | None) -> None:
        """Set a batch's limit. Its spending stays; so does a raise, if `limit` is as before."""
        self._ledger.set_limit("spend_limit", batch, limit)

    def meter(
        self,
        batch: str,
        model: str,
        *,
        used: Callable[[Usage], None],
        exhausted: Callable[[Shortfall], Awaitable[None]],
        waiting: Callable[[str], None],
    ) -> Meter:
        """`used` runs in the ledger's transaction. `exhausted` returns to try again, or raises."""
        return _Meter(self, batch, model, used, exhausted, waiting)

    def raise_limit(self, batch: str, shortfall: Shortfall, to: float) -> None:
        """For this batch alone, or for today alone."""
        if not 0 <= to < math.inf:
            raise ValueError(f"A limit must be a number from 0 up, not {to}.")
        with self._record.transaction():
            if shortfall.which != "spend_limit":
                setting = getattr(self._settings, shortfall.which)
                self._ledger.set_limit(shortfall.which, batch, setting)
            self._ledger.raise_limit(shortfall.which, batch, to)

    def settle_dead(self, owner: str) -> None:
        with self._record.transaction():
            self._ledger.forfeit(owner)

    async def _reserve(
        self, meter: "_Meter", listing: Listing, prompt: int, output: int
    ) -> "_Hold":
        line = self._lines[meter.batch]
        while True:
            price = await self._price(meter.model, listing)
            found = None if line.locked() else self._try(meter, price, prompt, output)
            if found is None:
                meter.waiting("Near the spend limit: waiting for the requests in flight")
                async with line:
                    while (found := self._try(meter, price, prompt, output)) is None:
                        self._released.clear()
                        with suppress(TimeoutError):
                            async with asyncio.timeout(POLL_SECONDS):
                                await self._released.wait()
                try:
                    meter.waiting("")
                except BaseException:
                    if isinstance(found, _Hold):
                        found.settle(None)
                    raise
            if isinstance(found, _Hold):
                return found
            await meter.exhausted(found)

    def _try(
        self, meter: "_Meter", price: Price | None, prompt: int, output: int
    ) -> "_Hold | Shortfall | None":
        """A hold; or the limit in the way; or None while requests in flight may make room."""
        self._write_settlements()
        base, each = price.worst(prompt) if price else (prompt, 1)
        least = base + each * min(output, LEAST_MAX_TOKENS)
        with self._record.transaction():
            for account in self._accounts(meter.batch, price):
                if account.limit is None:
                    continue
                room = account.limit - account.spent
                if base + each * output <= room - account.held:
                    continue
                if account.held:
                    return None
                if least > room:
                    return Shortfall(account.kind, account.limit, account.spent, least)
                output = int((room - base) / each)
            worst = base + each * output
            dollars, tokens = (worst, 0) if price else (0.0, int(worst))
            id = self._ledger.hold(self._owner, meter.batch, dollars, tokens)
        return _Hold(meter, id, price, output)

    def _accounts(self, batch: str, price: Price | None) -> list[Account]:
        if price:
            return self._ledger.dollars(batch, self._settings.daily_limit)
        return self._ledger.tokens(batch, self._settings.token_limit)

    def _settle(self, hold: "_Hold", usage: Usage | None) -> None:
        self._unsettled.append((hold, usage))
        self._released.set()
        self._write_settlements()

    def _write_settlements(self) -> None:
        """One that the record cannot take now (a full disk) is kept for the next time."""
        while self._unsettled:
            hold, usage = self._unsettled.pop()
            dollars, tokens = 0.0, 0
            if usage and hold.price:
                dollars = hold.price.cost(usage)
                usage = replace(usage, cost=dollars)
            elif usage:
                tokens = usage.input_tokens + usage.output_tokens
            try:
                with self._record.transaction():
                    self._ledger.settle(hold.id, hold.meter.batch, dollars, tokens)
                    if usage:
                        with suppress(KeyError):  # the instance was deleted; the money is spent
                            hold.meter.used(usage)
            except RecordError:
                self._unsettled.append((hold, usage))
                raise

    async def _price(self, model: str, listing: Listing) -> Price | None:
        for name, given in self._settings.prices.items():
            if self._settings.tiers.get(name, name) == model:
                return given_price(given)
        if listing not in self._listed:
            async with self._looking_up:
                if listing not in self._listed:
                    self._listed[listing] = await asyncio.to_thread(listed_price, listing)
        return self._listed[listing]


@dataclass(slots=True)
class _Meter:
    spend: Spend
    batch: str
    model: str
    used: Callable[[Usage], None]
    exhausted: Callable[[Shortfall], Awaitable[None]]
    waiting: Callable[[str], None]

    async def reserve(self, listing: Listing, prompt: int, output: int) -> "_Hold":
        return await self.spend._reserve(self, listing, prompt, output)


@dataclass(slots=True)
class _Hold:
    meter: _Meter
    id: int
    price: Price | None
    max_tokens: int

    def settle(self, usage: Usage | None) -> None:
        self.meter.spend._settle(self, usage)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount == round(amount, 2) else f"${amount:g}"
