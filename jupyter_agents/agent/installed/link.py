"""The connection to a running agent, and what its failures mean to the user."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from acp import RequestError
from acp.connection import Connection
from pydantic import BaseModel, ValidationError

from ...core.errors import InstanceFailed
from ...core.text import Json, clip, uncoloured
from ...workspace.commands.shell import Process
from ..interface import KEPT

Answer = TypeVar("Answer", bound=BaseModel)
Handler = Callable[[str, Any], Awaitable[Json | None]]

_LOGIN_NEEDED = RequestError.auth_required().code
_PARTING_SECONDS = 1


class Declined(InstanceFailed):
    """The agent answered a request with an error."""


class Link:
    def __init__(self, name: str, login: str, process: Process, handle: Handler) -> None:
        assert process.stdin
        self._name, self._login, self._process, self._handle = name, login, process, handle
        self._connection = Connection(self._receive, process.stdin, process.stdout)
        self.failure: Exception | None = None  # of ours, while we handled a message

    async def request(self, method: str, given: Json, expected: type[Answer]) -> Answer:
        try:
            return expected.model_validate(await self._connection.send_request(method, given) or {})
        except RequestError as error:
            raise self._explain(error) from None
        except ValidationError as error:
            raise InstanceFailed(
                f"{self._name} gave an invalid answer to {method}: {clip(str(error), 500)}\n{KEPT}"
            ) from None
        except ConnectionError:
            await self._let_it_exit()
            code = await self._process.wait()
            raise await self.fault(f"ended unexpectedly (exit code {code})") from None

    async def fault(self, what: str) -> InstanceFailed:
        printed = uncoloured(await self._process.errors()).strip()[-1_500:]
        return InstanceFailed(f"{self._name} {what}. {KEPT}\n{printed}".strip())

    async def interrupt(self, session: str) -> None:
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(_PARTING_SECONDS):
                await self._connection.send_notification("session/cancel", {"sessionId": session})

    async def close(self) -> None:
        await self._connection.close()
        await self._let_it_exit()

    async def _let_it_exit(self) -> None:
        """The end of its input tells it to store its session and go."""
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), _PARTING_SECONDS)
        await self._process.stop()

    async def _receive(self, method: str, given: Any, is_notification: bool) -> Json | None:
        try:
            answer = await self._handle(method, given)
        except ValidationError:  # such as a kind of update from a later version of the protocol
            answer = None
        except Exception as error:
            self.failure, answer = error, None
        if answer is None and not is_notification:
            raise RequestError.method_not_found(method)
        return answer

    def _explain(self, error: RequestError) -> InstanceFailed:
        said = clip(f"{error} {error.data or ''}".strip(), 1_500)
        if error.code != _LOGIN_NEEDED:
            return Declined(f"{self._name} failed: {said}\n{KEPT}")
        fix = (
            f"Run `{self._login}` in a terminal"
            if self._login
            else "Sign in with it in a terminal, name the folders and variables of its login in "
            "the setting installed_access"
        )
        return InstanceFailed(f"{self._name} needs a login ({said}). {fix}, then retry().")
