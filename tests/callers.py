"""The model client and the spend limits, wired together without an engine."""

import asyncio
import time
from types import SimpleNamespace

from jupyter_agents.agent.model import TIERS, Conversation, Model
from jupyter_agents.engine.money.spend import Spend
from jupyter_agents.store.record import Record

SYSTEM = "Be brief. " * 600
TOOLS = [{"name": "look", "description": "Look.", "input_schema": {"type": "object"}}]


class OutOfMoney(Exception):
    pass


def text(words):
    return [{"type": "text", "text": words}]


def billed(server):
    """What the server's own counts come to at the middle tier's prices."""
    rates = {
        "input_tokens": 2,
        "cache_creation_input_tokens": 2.5,
        "cache_read_input_tokens": 0.1,
        "output_tokens": 10,
    }
    usages = [request.usage for request in server.requests if request.usage]
    return sum(usage[name] * rate for usage in usages for name, rate in rates.items()) / 1e6


def open_spend(folder, limit=None, owner="engine", **settings):
    defaults = {"daily_limit": None, "token_limit": None, "prices": {}, "tiers": TIERS}
    limits = SimpleNamespace(**defaults | settings)
    spend = Spend(Record(folder / "record.db"), owner, limits)
    spend.open_account("batch", limit)
    return spend


class Caller:
    """One conversation, and all that the client told it."""

    def __init__(self, spend, opening="Go.", model="middle", system=SYSTEM, batch="batch"):
        self.conversation = Conversation(model, system, TOOLS)
        self.conversation.append("user", text(opening))
        self.pieces, self.waits, self.used = [], [], []
        self.meter = spend.meter(
            batch,
            self.conversation.model,
            used=self.used.append,
            exhausted=self.exhausted,
            waiting=self.waiting,
        )

    def text(self, piece):
        self.pieces.append(piece)

    def waiting(self, reason):
        self.waits.append(reason)
        self.pieces.clear()

    async def exhausted(self, shortfall):
        raise OutOfMoney(shortfall)

    @property
    def cost(self):
        return sum(usage.cost for usage in self.used)

    async def finish(self, model):
        """Answer every call until the model stops calling; return its last reply."""
        while True:
            reply = await model.reply(self.conversation, self.meter, self)
            self.conversation.append("assistant", reply.content)
            ids = [block["id"] for block in reply.content if block["type"] == "tool_use"]
            if not ids:
                return reply
            results = [{"type": "tool_result", "tool_use_id": id, "content": "ok"} for id in ids]
            self.conversation.append("user", results)


def drive(settings, work):
    """Run `work(model)` on a client of its own."""

    async def main():
        model = Model(**settings)
        try:
            return await work(model)
        finally:
            await model.close()

    return asyncio.run(main())


def finish(settings, caller):
    return drive(settings, caller.finish)


def finish_all(settings, callers):
    """Each caller's last reply or its error."""
    return drive(
        settings,
        lambda model: asyncio.gather(*(c.finish(model) for c in callers), return_exceptions=True),
    )


async def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.005)
