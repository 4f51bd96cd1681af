import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from callers import Caller, OutOfMoney, billed, drive, finish, finish_all, open_spend, text, until

from jupyter_agents.agent.model import TIERS, Listing, Usage
from jupyter_agents.core.errors import RecordError
from jupyter_agents.engine.money.prices import listed_price
from jupyter_agents.engine.money.spend import LEAST_MAX_TOKENS
from jupyter_agents.store import ledger
from jupyter_agents.store.record import Record
from jupyter_agents.testing import Turn, call

GREEDY = Turn("", call("look"), output_tokens=10**6)  # takes all that max_tokens allows


def table(folder, sql):
    return Record(folder / "record.db").query(sql)


def shortfall_of(server, caller):
    with pytest.raises(OutOfMoney) as raised:
        finish(server.settings, caller)
    return raised.value.args[0]


@pytest.mark.parametrize("limit", [0.03, 0.5, 3.0])
def test_sixteen_greedy_agents_stay_under_the_limit_and_use_most_of_it(server, tmp_path, limit):
    server.on("Go", lambda request: GREEDY)
    spend = open_spend(tmp_path, limit)
    callers = [Caller(spend, f"Go {i}") for i in range(16)]
    errors = finish_all(server.settings, callers)
    assert {type(error) for error in errors} == {OutOfMoney}
    assert len({error.args[0].summary for error in errors}) == 1
    assert limit - 0.05 < billed(server) <= limit
    assert sum(caller.cost for caller in callers) == pytest.approx(billed(server))
    assert all(r.body["max_tokens"] >= LEAST_MAX_TOKENS for r in server.requests)
    assert table(tmp_path, "SELECT * FROM holds") == []


def test_a_small_limit_still_gets_work_done(server, tmp_path):
    server.on("Go", [call("look")] * 3)
    spend = open_spend(tmp_path, 0.5)
    callers = [Caller(spend, f"Go {i}") for i in range(16)]
    assert [r.content for r in finish_all(server.settings, callers)] == [text("Done.")] * 16
    assert "spend limit" in callers[-1].waits[0]
    assert callers[-1].waits[-1] == ""


@pytest.mark.parametrize("tier", TIERS)
def test_sixteen_fly_at_once_under_the_default_limit(server, tmp_path, tier):
    release, spend = threading.Event(), open_spend(tmp_path, 20, daily_limit=100)
    server.on("Go", [Turn("Here.", hold=release)])

    async def work(model):
        callers = [Caller(spend, f"Go {i}", tier) for i in range(16)]
        replies = asyncio.gather(*(caller.finish(model) for caller in callers))
        await until(lambda: server.active == 16)
        release.set()
        await replies

    drive(server.settings, work)
    assert {request.body["max_tokens"] for request in server.requests} == {32_000}


def test_the_daily_limit_holds_across_kernels(server, tmp_path):
    server.on("Go", lambda request: GREEDY)

    def kernel(name):
        spend = open_spend(tmp_path, owner=name, daily_limit=2.0)
        return finish_all(server.settings, [Caller(spend, f"Go {i}", batch=name) for i in range(4)])

    with ThreadPoolExecutor() as pool:
        errors = [error for errors in pool.map(kernel, "abc") for error in errors]
    assert {error.args[0].which for error in errors} == {"daily_limit"}
    assert 1.9 < billed(server) <= 2.0


def test_a_raise_lets_work_go_on_and_lasts_until_the_limit_is_set_anew(server, tmp_path):
    spend = open_spend(tmp_path, 0.01)
    shortfall = shortfall_of(server, Caller(spend))
    assert (shortfall.which, shortfall.limit, server.requests) == ("spend_limit", 0.01, [])
    with pytest.raises(ValueError, match="number"):
        spend.raise_limit("batch", shortfall, float("nan"))
    spend.raise_limit("batch", shortfall, shortfall.suggestion)
    spend.open_account("batch", 0.01)
    assert finish(server.settings, Caller(spend)).content == text("Done.")
    spend.open_account("batch", 0)
    assert shortfall_of(server, Caller(spend)).limit == 0


def test_a_raise_of_the_daily_limit_is_for_that_day_and_that_setting(server, tmp_path, monkeypatch):
    spend = open_spend(tmp_path, daily_limit=0.01)
    spend.raise_limit("batch", shortfall_of(server, Caller(spend)), 5)
    assert finish(server.settings, Caller(spend)).content == text("Done.")
    assert shortfall_of(server, Caller(open_spend(tmp_path, daily_limit=0.02))).limit == 0.02
    monkeypatch.setattr(ledger.time, "strftime", lambda *format: "tomorrow")
    shortfall = shortfall_of(server, Caller(spend))
    assert (shortfall.limit, shortfall.spent) == (0.01, 0)


def test_broken_attempts_are_counted_and_refusals_are_not(server, tmp_path):
    server.on("Go", [Turn("word " * 600, faults=[529, "cut", "error_event"])])
    caller = Caller(open_spend(tmp_path))
    finish(server.settings, caller)
    assert [usage.output_tokens for usage in caller.used] == [333, 333, 750]
    assert caller.cost >= billed(server)
    assert table(tmp_path, "SELECT DISTINCT spent FROM accounts") == [(pytest.approx(caller.cost),)]


@pytest.mark.parametrize("turn", [Turn("a", hold=threading.Event()), Turn("a", delay=600)])
def test_a_cancelled_request_is_counted_and_frees_its_hold(server, tmp_path, turn):
    server.on("Go", [turn])
    spend = open_spend(tmp_path, 0.4)
    flying, waiting = Caller(spend), Caller(spend)

    async def work(model):
        tasks = [asyncio.create_task(caller.finish(model)) for caller in (flying, waiting)]
        await until(lambda: server.requests and waiting.waits)
        for task in reversed(tasks):
            task.cancel()
        await asyncio.wait(tasks)

    drive(server.settings, work)
    assert flying.used[0].input_tokens > 1000
    assert waiting.used == table(tmp_path, "SELECT * FROM holds") == []


def test_a_killed_engine_is_charged_its_worst_case(server, tmp_path):
    killed = Caller(open_spend(tmp_path, 0.34, owner="killed"))
    asyncio.run(killed.meter.reserve(Listing("anthropic", TIERS["middle"]), 4000, 32_000))
    spend = open_spend(tmp_path, 0.34)
    spend.settle_dead("killed")
    assert shortfall_of(server, Caller(spend)).spent == pytest.approx(0.33)


def test_a_settlement_outlasts_a_full_disk(server, tmp_path):
    spend, calls = open_spend(tmp_path, 0.4), []

    def used(usage):
        calls.append(usage)
        if len(calls) == 1:
            raise RecordError("The disk is full.")

    caller = Caller(spend)
    caller.meter.used = used
    with pytest.raises(RecordError):
        finish(server.settings, caller)
    finish(server.settings, caller)
    assert table(tmp_path, "SELECT DISTINCT spent FROM accounts") == [
        (pytest.approx(billed(server)),)
    ]


def test_an_unknown_price_is_missing_and_tokens_are_limited(server, tmp_path):
    server.on("Go", lambda request: GREEDY)
    caller = Caller(open_spend(tmp_path, 20, token_limit=50_000), model="local")
    shortfall = shortfall_of(server, caller)
    assert {usage.cost for usage in caller.used} == {None}
    tokens = sum(usage.input_tokens + usage.output_tokens for usage in caller.used)
    assert 35_000 < tokens == shortfall.spent <= 50_000
    assert "no known price" in shortfall.summary


@pytest.mark.parametrize(("rate", "cost"), [(4, 0.004), (0, 0)])
def test_given_prices_replace_the_token_limit(server, tmp_path, rate, cost):
    server.on("Go", [Turn("Hi.", output_tokens=1000)])
    prices = {"local": {"input": 0, "output": rate}}
    caller = Caller(open_spend(tmp_path, 0.01, token_limit=1, prices=prices), model="local")
    finish(server.settings, caller)
    assert caller.cost == pytest.approx(cost)


@pytest.mark.parametrize("model", TIERS.values())
@pytest.mark.parametrize("prompt", [5_000, 100_000, 100_001, 900_000])
def test_prices_agree_with_the_library(model, prompt):
    import genai_prices

    counts = {"output_tokens": 700, "cache_read_tokens": 3000, "cache_write_tokens": 1000}
    listed = genai_prices.calc_price(genai_prices.Usage(input_tokens=prompt, **counts), model)
    price = listed_price(Listing("anthropic", model))
    assert price.cost(Usage(None, prompt, **counts)) == pytest.approx(float(listed.total_price))
    base, each = price.worst(prompt)
    assert base + 700 * each >= listed.total_price


def test_a_local_model_does_not_get_the_price_of_its_hosted_namesake():
    assert listed_price(Listing("anthropic", "gpt-oss-20b")) is None
