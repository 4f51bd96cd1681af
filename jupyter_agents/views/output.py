"""Putting a view in a cell's output, in every form that a front end might need.

The first output holds our own mime type, which the extension draws from the record, and the
static HTML and text. The second holds the widget, for front ends without the extension. They are
apart because an output with a widget never falls back to its HTML.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from IPython import display, get_ipython

from ..core.text import Json
from ..engine.engine import Engine
from ..store.database import encode
from .feed import follow
from .queries import Query
from .reach import has_live_front_end
from .thread import start, turn_to_send

MIME = "application/vnd.jupyter-agents+json"
WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
SAVE_SECONDS = 0.3
SAVE_REST = 20  # times as long as a save took
# The saved form gives way to a widget that came alive; one that did not is hidden.
_SWITCH = (
    '<style>body:has([data-ja-live="ID"]) [data-ja-saved="ID"],'
    '.jp-OutputArea-child:has([data-ja-saved="ID"]):has(+* [data-ja-live]),'
    '.jp-OutputArea-child:has([data-ja-saved="ID"])+:not(:has([data-ja-live]))'
    "{display:none}</style>"
)


class Output:
    def __init__(
        self, engine: Engine, query: Query, html: Callable[[Json], str], text: Callable[[], str]
    ) -> None:
        self._engine, self._query, self._html, self._text = engine, query, html, text
        self._id = secrets.token_hex(8)
        self._subject = {"project": engine.id, "key": encode(query), "output": self._id}
        self._live = has_live_front_end()
        self._rev = engine.record.rev
        self._data = query.read(engine.record)

    def show(self, *, changes: bool = True) -> None:
        if not hasattr(get_ipython(), "kernel"):
            print(self._text())
            return
        display.display(self._forms(), raw=True, display_id=self._id)
        if self._live:
            self._show_widget()
            if changes:
                start(self._keep_saved())
        elif changes:
            _batch_outputs().append(self)

    def catch_up(self) -> None:
        if self._rev != (rev := self._engine.record.rev):
            self._rev = rev
            with suppress(KeyError):  # deleted since: its last state stays
                self._save(self._query.read(self._engine.record))

    def _show_widget(self) -> None:
        from .widget import View

        view = View(self._engine, self._query, self._id)
        forms = {
            MIME: self._subject | {"spare": True},
            WIDGET_MIME: {"version_major": 2, "version_minor": 0, "model_id": view.model_id},
            "text/plain": "",
        }
        display.display(forms, raw=True)

    async def _keep_saved(self) -> None:
        async for answer in follow(self._engine, encode(self._query), stream=False):
            if "data" in answer and _outline(answer["data"]) != _outline(self._data):
                await turn_to_send()
                began = time.monotonic()
                await asyncio.to_thread(self._save, answer["data"])
                await asyncio.sleep(SAVE_REST * (time.monotonic() - began))
            await asyncio.sleep(SAVE_SECONDS)

    def _save(self, data: Json) -> None:
        if data != self._data:
            self._data = data
            display.update_display(self._forms(), raw=True, display_id=self._id)

    def _forms(self) -> dict[str, Any]:
        switch = _SWITCH.replace("ID", self._id) if self._live else ""
        html = f'<div data-ja-saved="{self._id}">{switch}{self._html(self._data)}</div>'
        return {MIME: self._subject, "text/html": html, "text/plain": self._text()}


def _outline(data: Json) -> object:
    """What is worth changing the notebook for: statuses, but not each step."""
    sections = [section["total"] for section in data.get("sections", {}).values()]
    children = [child["status"] for child in data.get("children", ())]
    return data.get("status"), data.get("counts"), data.get("waiting"), children, sections


@cache
def _batch_outputs() -> list[Output]:
    """A batch runner listens only while a cell runs, so these catch up as each cell ends."""
    outputs: list[Output] = []

    def catch_up(_: object) -> None:
        for output in outputs:
            output.catch_up()

    shell: Any = get_ipython()
    shell.events.register("post_run_cell", catch_up)
    return outputs
