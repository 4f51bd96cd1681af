"""Getting one reply, however many attempts it takes."""

import asyncio
from collections import defaultdict
from typing import TYPE_CHECKING, Any, Protocol

from ...core.text import Json, encodable, headline
from . import pacing
from .catalog import longest_reply
from .conversation import Conversation
from .credentials import Access, find_access, secrets_of
from .faults import Fault, Garbled, ModelError, Stalled, Unreachable
from .metering import Meter, Usage
from .stream import Draft, Reply

if TYPE_CHECKING:
    from .transport import Transport


class Listener(Protocol):
    def text(self, piece: str) -> None: ...

    def waiting(self, reason: str) -> None:
        """What it waits for, or "" when the wait ends. The reply's text then starts over."""


class Model:
    """One server and its credentials, shared by all the agents of an engine."""

    def __init__(
        self, *, base_url: str | None = None, api_key: str | None = None, client: Any = None
    ) -> None:
        given = client is not None
        self._access = (
            Access(str(client.base_url), None) if given else find_access(base_url, api_key)
        )
        self.scripted = self._access.scripted
        self._client = client
        self._transport: Transport | None = None
        self._connecting = asyncio.Lock()
        self._paces: defaultdict[str, pacing.Pace] = defaultdict(pacing.Pace)
        self._prefixes = pacing.Prefixes()

    async def reply(
        self, conversation: Conversation, meter: Meter, listener: Listener, *, eager: bool = False
    ) -> Reply:
        """The model's next reply. The caller appends it to the conversation.

        An `eager` request does not wait for a sibling to write the prompt cache.
        """
        if self._transport is None:
            async with self._connecting:
                self._transport = self._transport or await asyncio.to_thread(self._connect)
        pace = self._paces[conversation.model]
        exchange = _Exchange(self._transport, pace, self._prefixes, conversation, meter, listener)
        try:
            return await exchange.run(eager)
        except ModelError as error:
            message = encodable(str(error))
            for secret in secrets_of(self._access, self._client):
                message = message.replace(secret, "[hidden]")
            failure = type(error)(headline(message, 600), fatal=error.fatal)
        raise failure  # outside the handler, so that it does not carry the original

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.close()

    def _connect(self) -> "Transport":
        from .transport import GivenTransport, connect

        return connect(self._access) if self._client is None else GivenTransport(self._client)


class _Exchange:
    """The attempts at one reply."""

    def __init__(
        self,
        transport: "Transport",
        pace: pacing.Pace,
        prefixes: pacing.Prefixes,
        conversation: Conversation,
        meter: Meter,
        listener: Listener,
    ) -> None:
        self._transport, self._pace, self._prefixes = transport, pace, prefixes
        self._conversation, self._meter, self._listener = conversation, meter, listener
        self._patience = pacing.STALL_SECONDS
        self._reason = ""
        self._started = 0.0
        self._answered = False

    async def run(self, eager: bool) -> Reply:
        failures, successes = 0, self._pace.successes
        while True:
            try:
                return await self._attempt(eager)
            except Fault as fault:
                # While siblings get through, a rate limit is a queue and not a failure.
                if fault.status != 429 or successes == self._pace.successes or not failures:
                    failures += 1
                successes = self._pace.successes
                await self._recover(fault, failures)

    async def _attempt(self, eager: bool) -> Reply:
        conversation, draft, sent = self._conversation, Draft(), False
        listing = self._transport.listing(conversation.model)
        longest = longest_reply(conversation.model)
        hold = await self._meter.reserve(listing, conversation.most_tokens, longest)

        def receive(events: list[Json]) -> None:
            begun = draft.begun
            try:
                text = draft.add(events)
            except (AttributeError, LookupError, TypeError):
                raise Garbled from None
            if draft.begun and not begun:
                self._answered = True
                self._prefixes.begun(conversation, draft.cached)
            if text:
                self._listener.text(text)

        try:
            if not eager:
                await self._prefixes.turn(conversation)
            self._started = await self._pace.turn(self._wait_for)
            self._wait_for("")
            sent = True
            await self._transport.send(conversation.body(hold.max_tokens), self._patience, receive)
        except (Fault, ModelError) as error:
            sent = isinstance(error, Stalled)  # a refusal is free; silence may not be
            if not draft.whole:
                raise
        finally:
            self._prefixes.ended(conversation)
            if draft.begun:
                hold.settle(draft.usage(hold.max_tokens))
            else:
                hold.settle(Usage(input_tokens=conversation.tokens) if sent else None)
        reply = draft.finish()
        conversation.measured(draft.usage(hold.max_tokens))
        self._pace.speed_up()
        return reply

    async def _recover(self, fault: Fault, failures: int) -> None:
        """Wait before the next attempt, or raise if there is to be none."""
        if fault.status == 401 and failures > 1:
            raise ModelError(f"{fault}. Log in again, then call retry().", fatal=True)
        if failures >= pacing.ATTEMPTS:
            if isinstance(fault, Unreachable) and not (self._answered or self._pace.successes):
                advice = "Check base_url and the network, then call retry()."
                raise ModelError(f"{fault}. {advice}", fatal=True)
            raise ModelError(f"Gave up after {failures} attempts; retry() goes on. {fault}")
        if fault.wait and fault.wait > pacing.LONGEST_RETRY_AFTER:
            minutes = f"{fault.wait / 60:.0f} minutes"
            raise ModelError(f"{fault} (it asks for a wait of {minutes}). Call retry() then.")
        wait = max(fault.wait or 0.0, pacing.backoff(failures))
        if fault.status in (429, 529):
            self._pace.slow_down(self._started, fault.wait or 0.0)
        if isinstance(fault, Stalled):  # a slow local server may just need longer
            self._patience = min(2 * self._patience, 4 * pacing.STALL_SECONDS)
        self._wait_for(f"{fault.reason}: trying again in {max(wait, 1):.0f} s")
        await asyncio.sleep(wait)

    def _wait_for(self, reason: str) -> None:
        if reason != self._reason:
            self._reason = reason
            self._listener.waiting(reason)
