"""Any view as an anywidget. It talks to the server's routes if it can, else over its comm."""

import asyncio
import uuid
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import traitlets
from anywidget import AnyWidget

from ..core.text import Json
from ..engine.engine import Engine
from ..store.database import encode
from ..store.presence import is_watched
from .calls import respond
from .feed import follow
from .queries import Query
from .thread import start, turn_to_send

_BUILT = Path(__file__).parent / "built"
_OBSERVABLE = ("cost", "report", "counts", "waiting", "status")


class _Bundle(AnyWidget):
    """Carries the components to the browser once, for all widgets."""

    source = traitlets.Unicode().tag(sync=True)
    _shared: "_Bundle | None" = None

    @classmethod
    def reference(cls) -> str:
        if cls._shared is None or cls._shared.comm is None:
            cls._shared = cls(source=(_BUILT / "components.js").read_text("utf-8"))
        return f"IPY_MODEL_{cls._shared.model_id}"


class View(AnyWidget):
    """`status`, `cost`, `report`, `counts` and `waiting` follow the work, and can be observed."""

    status = traitlets.Unicode(None, allow_none=True, read_only=True)
    cost = traitlets.Float(None, allow_none=True, read_only=True)
    report = traitlets.Unicode(None, allow_none=True, read_only=True)
    counts = traitlets.Dict(read_only=True, help="A group's instances, by status.")
    waiting = traitlets.Int(read_only=True, help="The number of open requests.")

    _esm = traitlets.Unicode().tag(sync=True)
    _bundle = traitlets.Unicode().tag(sync=True)
    _own_id = traitlets.Unicode().tag(sync=True)
    _subject = traitlets.Dict().tag(sync=True)
    _wanted = traitlets.List(traitlets.Unicode()).tag(sync=True)  # set by the browser
    _answers = traitlets.Dict().tag(sync=True)

    def __init__(self, engine: Engine, query: Query, output: str = "") -> None:
        self._engine = engine
        self._own_key = encode(query)
        self._followers: dict[str, Future[None]] = {}
        self._latest: dict[str, Json] = {}
        id = uuid.uuid4().hex
        super().__init__(
            model_id=id,
            _own_id=id,
            _esm=(_BUILT / "loader.js").read_text("utf-8"),
            _bundle=_Bundle.reference(),
            _subject={"project": engine.id, "key": self._own_key, "output": output},
        )
        self._set_observable(self._news(query.read(engine.record)))
        self.on_msg(lambda _, message, __: start(self._answer(message)))
        self.observe(self._follow_wanted, "_wanted")
        self._follow_wanted()

    def close(self) -> None:
        for follower in self._followers.values():
            follower.cancel()
        super().close()

    def _follow_wanted(self, _: object = None) -> None:
        # Its own query is always followed: a blocked kernel can send, though it cannot receive.
        wanted = {self._own_key, *self._wanted}
        for key in self._followers.keys() - wanted:
            self._followers.pop(key).cancel()
            self._latest.pop(key, None)
        for key in wanted:
            if key not in self._followers or self._followers[key].done():
                self._followers[key] = start(self._follow(key))
        if self._wanted:
            start(self._send_answers())

    async def _follow(self, key: str) -> None:
        async for answer in follow(self._engine, key):
            self._latest[key] = answer
            if key == self._own_key and (news := self._news(answer.get("data", {}))):
                await asyncio.to_thread(self._set_observable, news)
            if self._wanted or not is_watched(self._engine.home):
                await self._send_answers()
            elif self._subject["output"]:
                return  # the browser uses the routes, and no user holds this widget

    async def _send_answers(self) -> None:
        await turn_to_send()
        self._answers = dict(self._latest)

    def _news(self, data: Json) -> Json:
        names = (name for name in _OBSERVABLE if name in data)
        return {name: data[name] for name in names if data[name] != getattr(self, name)}

    def _set_observable(self, news: Json) -> None:
        for name, value in news.items():
            self.set_trait(name, value)

    async def _answer(self, message: Any) -> None:
        answer = await respond(self._engine, message["op"], message["arguments"])
        self.send({"call": message["call"], "answer": answer})
