import asyncio
import itertools
import socket
import time
import traceback
from email.utils import formatdate

import pytest
from callers import Caller, drive, finish, finish_all, open_spend, text

from jupyter_agents.agent.model import ContextFull, ModelError, pacing
from jupyter_agents.agent.model.faults import Fault, from_error
from jupyter_agents.testing import ScriptedModel, Turn, call


@pytest.fixture
def spend(tmp_path):
    return open_spend(tmp_path)


@pytest.mark.parametrize(
    "fault", ["429", "500", "503", "529", "drop", "error_event", "cut", "end", "stall"]
)
def test_a_passing_fault_is_retried(server, spend, monkeypatch, fault):
    if fault == "stall":
        monkeypatch.setattr(pacing, "STALL_SECONDS", 0.3)
    server.on("Go", [Turn("The whole answer.", faults=[fault])])
    caller = Caller(spend)
    assert finish(server.settings, caller).content == text("The whole answer.")
    assert "".join(caller.pieces) == "The whole answer."
    assert "trying again" in caller.waits[0]
    assert caller.waits[-1] == ""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("529", "overloaded"), ("429", "Rate limited"), ("cut", "connection"), ("end", "broke off")],
)
def test_a_lasting_fault_fails_with_its_cause(server, spend, fault, cause):
    server.retry_after = 0
    server.on("Go", [Turn("Never whole.", faults=[fault] * 99)])
    with pytest.raises(ModelError, match=cause) as failure:
        finish(server.settings, Caller(spend))
    assert not failure.value.fatal
    assert len(server.requests) == pacing.ATTEMPTS


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("401", "ANTHROPIC_API_KEY"),
        ("403", "permissions"),
        ("404", "model="),
        ("spend_limit", "no money"),
        ("no_credit", "no money"),
    ],
)
def test_a_fatal_fault_fails_at_once_with_advice(server, spend, fault, advice):
    server.on("Go", [Turn(faults=[fault])])
    caller = Caller(spend)
    with pytest.raises(ModelError, match=advice) as failure:
        finish(server.settings, caller)
    assert failure.value.fatal
    assert (len(server.requests), caller.used) == (1, [])


def test_a_refused_request_fails_only_its_own_conversation(server, spend):
    server.on("Go 0", [Turn(faults=[400])])
    refused, fine = finish_all(server.settings, [Caller(spend, f"Go {i}") for i in range(2)])
    assert (type(refused), refused.fatal, fine.content) == (ModelError, False, text("Done."))


def test_a_full_context_is_told_apart(server, spend):
    server.on("Go", [Turn(faults=[413])])
    server.context_window = 3000
    errors = finish_all(server.settings, [Caller(spend), Caller(spend, "long " * 4000)])
    assert [type(error) for error in errors] == [ContextFull, ContextFull]


def test_a_server_that_is_not_there_is_fatal(spend):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ModelError, match=r"connection to 127.*base_url") as failure:
            finish({"base_url": url}, Caller(spend))
    assert failure.value.fatal


def test_an_error_never_repeats_the_key(server, spend):
    key = "sk-ant-" + "made-up" * 9
    # This server repeats the name of an unknown model, as a gateway might repeat a key.
    with pytest.raises(ModelError) as failure:
        finish({"base_url": server.url, "api_key": key}, Caller(spend, model="x" * 370 + key))
    assert "sk-ant" not in "".join(traceback.format_exception(failure.value))
    assert failure.value.__context__ is None


def test_retry_after_is_obeyed_by_siblings_too(server, spend):
    server.retry_after = 0.3
    server.on("Go 0", [Turn(faults=[429])])

    async def work(model):
        first, second = Caller(spend, "Go 0"), Caller(spend, "Go 1")
        limited = asyncio.create_task(first.finish(model))
        while not first.waits:
            await asyncio.sleep(0.001)
        await asyncio.gather(limited, second.finish(model))

    drive(server.settings, work)
    refused, *later = server.requests
    assert len(later) == 2
    assert all(request.time >= refused.time + 0.3 for request in later)


def test_a_wait_of_hours_is_not_sat_out(server, spend):
    server.retry_after = 7200
    server.on("Go", [Turn(faults=[429])])
    with pytest.raises(ModelError, match="120 minutes"):
        finish(server.settings, Caller(spend))


def test_retry_after_in_each_form():
    date = formatdate(time.time() + 1000, usegmt=True)
    waits = [
        from_error(429, "", headers).wait
        for headers in ({"retry-after": "2"}, {"retry-after-ms": "50"}, {"retry-after": "soon"})
    ]
    assert waits == [2, 0.05, None]
    assert 900 < from_error(429, "", {"retry-after": date}).wait <= 1000
    assert isinstance(from_error(502, "<html>Bad gateway</html>"), Fault)


def test_all_get_through_a_rate_limit(spend):
    tickets = itertools.count()

    def script(request):
        faults = [429] * 99 if next(tickets) % 3 else []
        return Turn("", call("look"), faults=faults) if request.turn < 2 else "Through."

    with ScriptedModel(retry_after=0.001) as server:
        server.on("Go", script)
        replies = finish_all(server.settings, [Caller(spend, f"Go {i}") for i in range(16)])
    assert [reply.content for reply in replies] == [text("Through.")] * 16


def test_the_pace_widens_once_for_each_round_and_recovers(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.5)

    async def work():
        pace, waits = pacing.Pace(), []
        started = await pace.turn(waits.append)
        for _ in range(16):
            pace.slow_down(started, 0)
        first, second = await pace.turn(waits.append), await pace.turn(waits.append)
        assert second - first >= 0.025
        for _ in range(10):
            pace.speed_up()
        waits.clear()
        await pace.turn(waits.append)
        assert waits == []

    asyncio.run(work())
