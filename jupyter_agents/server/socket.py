"""A browser tab's WebSocket: it says what it shows, and is sent each change. It only reads."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import msgspec
from jupyter_server.auth.decorator import ws_authenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from tornado.ioloop import PeriodicCallback
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from ..core.errors import Error
from ..core.text import Json
from ..engine.engine import Engine
from ..store.presence import FRESH_SECONDS, Presence
from ..views.feed import follow, problem
from .projects import find_engine
from .routes import require, served_folder


class Wishes(msgspec.Struct):
    watch: set[tuple[str, str]]  # a project's id and a query
    unsaved: list[str] = []  # open documents with unsaved edits, as the file browser names them


class FeedHandler(WebSocketMixin, WebSocketHandler, JupyterHandler):
    @ws_authenticated
    async def get(self, *args: Any, **kwargs: Any) -> None:
        await require(self, "read")
        await super().get(*args, **kwargs)

    def initialize(self) -> None:
        self._followers: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._present: dict[str, tuple[Engine, Presence]] = {}
        self._unsaved: list[str] = []
        self._renewal = PeriodicCallback(self._renew, FRESH_SECONDS * 1000 / 3)

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self._renewal.start()

    def on_message(self, message: str | bytes) -> None:
        try:
            self._grant(msgspec.json.decode(message, type=Wishes))
        except msgspec.DecodeError:
            self.close(1003, "Not a list of queries")

    def on_close(self) -> None:
        self._renewal.stop()
        self._grant(Wishes(set()))

    def _grant(self, wishes: Wishes) -> None:
        self._unsaved = wishes.unsaved
        for project in self._present.keys() - {project for project, _ in wishes.watch}:
            self._present.pop(project)[1].leave()
        for watch in self._followers.keys() - wishes.watch:
            self._followers.pop(watch).cancel()
        for watch in wishes.watch - self._followers.keys():
            self._followers[watch] = asyncio.create_task(self._follow(*watch))
        self._renew()

    def _renew(self) -> None:
        files = [(served_folder(self) / path).resolve() for path in self._unsaved]
        for engine, presence in self._present.values():
            inside = (file for file in files if file.is_relative_to(engine.root))
            with suppress(OSError):  # one project's trouble must not cut off the others
                presence.renew(file.relative_to(engine.root).as_posix() for file in inside)

    async def _follow(self, project: str, key: str) -> None:
        with suppress(WebSocketClosedError):
            async for answer in self._answers(project, key):
                await self.write_message({"project": project, "key": key, "answer": answer})

    async def _answers(self, project: str, key: str) -> AsyncIterator[Json]:
        if project not in self._present:
            try:
                engine = find_engine(project)
            except (Error, KeyError, ValueError) as error:
                yield problem(error)
                return
            self._present[project] = engine, Presence(engine.home)
            self._renew()
        async for answer in follow(self._present[project][0], key):
            yield answer
