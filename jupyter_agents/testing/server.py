"""The scripted server: its thread, and how it answers one request."""

import asyncio
import socket
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

import msgspec
from aiohttp import web

from ..agent.model.catalog import SCRIPTED_PATH, TIERS
from ..core.text import Json
from . import cache, contract
from .contract import Breach
from .events import compose, encode, event, events
from .script import HTTP_FAULTS, Request, Script, Turn, play

_ERROR_TYPES = {
    400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
    404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error",
    500: "api_error", 503: "api_error", 529: "overloaded_error",
}  # fmt: skip


class ScriptedModel:
    """A strict imitation of the Messages API, served for the length of a `with` block.

    `strict=False` is for benchmarks: no checks, no prompt cache, and no bodies kept.
    """

    api_key = "scripted-key"

    def __init__(
        self,
        *,
        latency: float = 0.0,
        strict: bool = True,
        context_window: int = 200_000,
        min_cache_tokens: int = 0,
        retry_after: float = 0.05,
        models: Iterable[str] = (),
        port: int = 0,
    ) -> None:
        self.latency, self.strict, self.retry_after = latency, strict, retry_after
        self.context_window, self.models = context_window, {*TIERS.values(), *models}
        self.requests: list[Request] = []
        self.violations: list[str] = []  # requests that the real API would refuse; script errors
        self.active = self.peak = 0  # requests being answered: now, and at most
        self.url = ""
        self._port = port
        self._scripts: list[tuple[str, Script]] = []
        self._cache = cache.Cache(min_cache_tokens)
        self._attempts: Counter[tuple[object, ...]] = Counter()
        self._paused: set[tuple[str, int]] = set()

    def on(self, text: str, script: Script) -> None:
        """Play `script` to conversations whose first message holds `text`. The latest wins."""
        once = isinstance(script, Turn | str | dict)
        self._scripts.insert(0, (text, [script] if once else script))  # type: ignore[list-item]

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that point a `Project` at this server."""
        return {"base_url": self.url, "api_key": self.api_key}

    def start(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self._port))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}{SCRIPTED_PATH}"
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._functions = ThreadPoolExecutor(64, "script")

        def serve() -> None:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve(listener))

        self._thread = threading.Thread(target=serve, name="scripted-model", daemon=True)
        self._thread.start()
        return self

    def close(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._functions.shutdown(wait=False)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.close()

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=8 * contract.MAX_BODY)
        app.router.add_post(f"{SCRIPTED_PATH}/v1/messages", self._handle)
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, http: web.Request) -> web.StreamResponse:
        data = await http.read()
        if len(data) > contract.MAX_BODY:
            return _error(413, "Request exceeds the maximum allowed number of bytes.")
        try:
            request = Request(msgspec.json.decode(data), time.time())
        except (LookupError, TypeError, ValueError) as error:
            self.violations.append(f"The request body is not valid: {error!r}")
            return _error(400, self.violations[-1])
        self.requests.append(request)
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            response = await self._answer(http, request, len(data))
        except Breach as breach:
            self.violations.append(str(breach))
            response = _error(breach.status, str(breach))
        finally:
            self.active -= 1
            request.body = request.body if self.strict else {}
        request.status = response.status
        return response

    async def _answer(self, http: web.Request, request: Request, size: int) -> web.StreamResponse:
        body = request.body
        if body.get("model") not in self.models:
            return _error(404, f"model: {body.get('model')}")
        prefix, usage, entries = "", cache.usage(contract.tokens(size)), list[str]()
        if self.strict:
            parts = self._check(request)
            if (length := parts[-1].tokens) > (window := self.context_window):
                return _error(400, f"prompt is too long: {length} tokens > {window} maximum")
            prefix, (usage, entries) = parts[-1].digest, self._cache.look_up(body, parts)
        turn = await self._turn(request)
        if request.attempt < len(turn.faults):
            request.fault = turn.faults[request.attempt]
        if request.fault in HTTP_FAULTS:
            await self._released(turn)
            return self._http_fault(request.fault)
        if request.fault == "drop":
            return _hang_up(http, web.Response())

        await asyncio.sleep(self.latency if turn.delay is None else turn.delay)
        self._cache.store(entries)
        message = compose(turn, body, prefix, usage)
        request.status = 200
        request.usage = message["usage"] | ({"output_tokens": 1} if request.fault else {})
        if turn.stop_reason == "pause_turn":
            self._paused.add((request.opening, request.turn + 1))
        if not body.get("stream"):
            return web.Response(body=encode(message), content_type="application/json")
        return await self._stream(http, message, turn, request.fault)

    def _check(self, request: Request) -> list[contract.Part]:
        paused = (request.opening, request.turn) in self._paused
        try:
            return contract.check(request.body, paused=paused)
        except (AttributeError, LookupError, TypeError) as error:
            raise Breach(f"The request body is not valid: {error!r}") from error

    async def _turn(self, request: Request) -> Turn:
        # The ids of its calls tell a conversation from others that opened with the same words.
        first_call = next((block["id"] for block in request.blocks("tool_use")), None)
        key = (request.opening, request.turn, first_call)
        request.attempt = self._attempts[key]
        self._attempts[key] += 1
        script: Script = next((s for text, s in self._scripts if text in request.opening), ())
        try:
            if callable(script) or any(map(callable, script)):  # type: ignore[arg-type]
                # In a thread, so that a function which waits holds up no other conversation.
                return await self._loop.run_in_executor(self._functions, play, script, request)
            return play(script, request)
        except Exception as error:
            raise Breach(f"The script raised an error:\n{traceback.format_exc()}") from error

    async def _stream(
        self, http: web.Request, message: Json, turn: Turn, fault: str | None
    ) -> web.StreamResponse:
        response = web.StreamResponse(headers={"content-type": "text/event-stream; charset=utf-8"})
        with suppress(ConnectionError):
            await response.prepare(http)
            chunks = events(message, turn.deltas, broken=bool(fault))
            await response.write(next(chunks))
            await self._released(turn)
            for chunk in chunks:
                await response.write(chunk)
                if turn.gap and chunk.startswith(b"event: content_block_delta"):
                    await asyncio.sleep(turn.gap)
            if fault == "error_event":
                overloaded = {"type": "overloaded_error", "message": "Overloaded"}
                await response.write(event("error", error=overloaded))
            elif fault == "stall":
                await asyncio.Event().wait()
            elif fault == "cut":
                _hang_up(http, response)
        return response

    async def _released(self, turn: Turn) -> None:
        while turn.hold and not turn.hold.is_set():
            # A thousand held turns that all looked often would starve the program under test.
            await asyncio.sleep(0.005 + self.active / 1000)

    def _http_fault(self, fault: str) -> web.Response:
        if fault == "spend_limit":
            details = {"error_code": "enforced_spend_limit_reached"}
            return _error(429, "You have reached your monthly spend limit.", details=details)
        if fault == "no_credit":
            return _error(400, "Your credit balance is too low to access the Anthropic API.")
        response = _error(HTTP_FAULTS[fault], f"Scripted {fault} fault.")
        if fault == "429":
            response.headers["retry-after"] = f"{self.retry_after:g}"
        return response


def _hang_up(http: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    if http.transport:
        http.transport.close()
    return response


def _error(status: int, message: str, **extra: Any) -> web.Response:
    body = {"type": "error", "error": {"type": _ERROR_TYPES[status], "message": message, **extra}}
    return web.Response(body=encode(body), status=status, content_type="application/json")
