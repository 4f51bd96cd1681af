"""Sending a request through the SDK. Importing this module imports the SDK, which is slow."""

import asyncio
import inspect
import json
import resource
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anthropic
import httpx2
import msgspec

from ...core.text import Json
from .credentials import Access
from .faults import Fault, Garbled, ModelError, Stalled, Unreachable, from_error
from .metering import Listing
from .stream import Decoder

Receiver = Callable[[list[Json]], None]

CONNECT_SECONDS = 15
OPEN_FILES = 10_240
_PATH = "/v1/messages"
_UNREADABLE = (json.JSONDecodeError, UnicodeDecodeError)
_PROVIDERS = {"Bedrock": "aws", "Vertex": "google", "Foundry": "azure"}


class Transport:
    """Our own client: aiohttp, and bytes both ways, as typed events cost most of a turn."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._url = f"{str(client.base_url).rstrip('/')}{_PATH}"  # spares the SDK a join each time

    def listing(self, model: str) -> Listing:
        return Listing("anthropic", model)

    async def send(self, body: bytes, patience: float, receive: Receiver) -> None:
        """Stream a reply's events to `receive`. Only a Fault or a ModelError is raised."""
        timeout = httpx2.Timeout(patience, connect=CONNECT_SECONDS, pool=None)
        try:
            await self._send(body, {"max_retries": 0, "timeout": timeout}, receive)
        except anthropic.APIStatusError as error:
            if error.status_code == 401 and getattr(self.client, "credentials", None):
                # A login's token expires, and the SDK fetches another for the next attempt.
                raise Fault("The login's token was refused (401)", status=401) from None
            raise from_error(error.status_code, error.body, error.response.headers) from None
        except (anthropic.APITimeoutError, httpx2.TimeoutException):
            raise Stalled("The server went silent") from None
        except anthropic.APIConnectionError as error:
            where = self.client.base_url.netloc.decode()
            raise Unreachable(
                f"The connection to {where} failed", str(error.__cause__ or "")
            ) from None
        except httpx2.HTTPError as error:
            raise Fault("The connection dropped", str(error)) from None
        except _UNREADABLE:
            raise Garbled from None
        except anthropic.AnthropicError as error:
            raise ModelError(f"The credentials cannot be used: {error}", fatal=True) from None

    async def close(self) -> None:
        await self.client.close()

    async def _send(self, body: bytes, options: Json, receive: Receiver) -> None:
        response = await self.client.post(
            self._url, content=body, cast_to=httpx2.Response, stream=True, options=options
        )
        try:
            if "html" in response.headers.get("content-type", ""):
                raise ModelError("base_url gives a web page, not the Messages API.", fatal=True)
            decoder = Decoder()
            async for chunk in response.aiter_bytes():
                receive(decoder.feed(chunk))
        finally:
            await response.aclose()


class GivenTransport(Transport):
    """The user's client. It rewrites the body and decodes the stream in its provider's way."""

    def __init__(self, client: Any) -> None:
        super().__init__(client)
        self._kind = " ".join(kind.__name__ for kind in type(client).__mro__)
        self._provider = next((v for k, v in _PROVIDERS.items() if k in self._kind), "anthropic")

    def listing(self, model: str) -> Listing:
        if self._provider == "aws" and model.startswith("claude-"):
            model = f"anthropic.{model}" if "Mantle" in self._kind else f"global.anthropic.{model}"
        return Listing(self._provider, model)

    async def close(self) -> None:
        """It is the user's to close."""

    async def _send(self, body: bytes, options: Json, receive: Receiver) -> None:
        request = msgspec.json.decode(body)
        request["model"] = self.listing(request["model"]).model
        arguments = {"body": request, "cast_to": object, "stream": True, "options": options}
        try:
            if inspect.iscoroutinefunction(self.client.post):
                kind = anthropic.AsyncStream[object]
                async with await self.client.post(_PATH, stream_cls=kind, **arguments) as stream:
                    async for event in stream:
                        receive([event])
            else:
                await self._send_from_thread(arguments, receive)
        except (anthropic.AnthropicError, httpx2.HTTPError, Fault, ModelError, *_UNREADABLE):
            raise
        except Exception as error:  # the provider's own library: no login, or not installed
            problem = f"{type(error).__name__}: {error}"
            raise ModelError(f"The client given as client= failed. {problem}", fatal=True) from None

    async def _send_from_thread(self, arguments: Json, receive: Receiver) -> None:
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        arrivals: asyncio.Queue[Json | Exception | None] = asyncio.Queue()

        def deliver(item: Json | Exception | None) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(arrivals.put_nowait, item)

        def read() -> None:
            try:
                with self.client.post(_PATH, stream_cls=anthropic.Stream[object], **arguments) as s:
                    for event in s:
                        if abandoned.is_set():
                            break
                        deliver(event)
                deliver(None)
            except Exception as error:
                deliver(error)

        # Not a pool's thread: a pool would cap the streams, and keep a kernel from exiting.
        threading.Thread(target=read, name="model-stream", daemon=True).start()
        try:
            while (item := await arrivals.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                receive([item])
        finally:
            abandoned.set()


def connect(access: Access) -> Transport:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:  # each request in flight takes one, and the usual limit is 1,024
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    http = anthropic.DefaultAioHttpClient(
        limits=httpx2.Limits(max_connections=0, keepalive_expiry=30),  # to aiohttp, 0 is no cap
        trust_env=not access.local,  # a proxy cannot reach this machine's servers
    )
    return Transport(
        anthropic.AsyncAnthropic(api_key=access.key, base_url=access.url, http_client=http)
    )
