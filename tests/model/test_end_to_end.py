"""API faults and spend, as someone with a Project meets them."""

import threading
import time

import pytest
from callers import billed

import jupyter_agents as ja
from jupyter_agents.agent.model import pacing
from jupyter_agents.testing import Turn, call

READ = call("read_file", path="a.py")


@pytest.fixture
def project(server, repo):
    with ja.Project(repo, **server.settings) as project:
        yield project


def readers(project, count, **options):
    return project.map("Go {n}", [{"n": n} for n in range(count)], read_only=True, **options)


def paused(handle):
    with pytest.raises(ja.NeedsYou) as raised:
        handle.wait(60)
    return raised.value.requests


def test_passing_faults_leave_no_trace_in_the_report(server, project):
    faults = [529, "error_event", "cut", "end", 429, "drop"]
    server.on("Go", [Turn("Looking.", READ, faults=faults), Turn("All of it.", faults=faults)])
    instance = project.spawn("Go", read_only=True).wait(60)
    assert (instance.status, instance.report) == ("done", "All of it.")
    assert len(server.requests[-1].results) == 1
    assert instance.cost >= billed(server)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(529, "overloaded"), ("error_event", "overloaded"), ("cut", "connection"), ("end", "broke")],
)
def test_a_lasting_fault_fails_keeps_the_work_and_can_be_retried(server, project, fault, cause):
    write = call("write_file", path="new.py", content="N = 1\n")
    server.on("Go", [write, Turn("At last.", faults=[fault] * pacing.ATTEMPTS)])
    instance = project.spawn("Go").wait(60)
    assert (instance.status, instance.report) == ("failed", None)
    assert cause in instance.error
    assert "+N = 1" in str(instance.diff())
    instance.retry()
    assert instance.wait(60).report == "At last."


def test_the_card_says_what_it_waits_for(server, project):
    server.retry_after = 300
    server.on("Go", [Turn(faults=[429])])
    instance = project.spawn("Go", read_only=True)
    while "Rate limited (429): trying again in 300 s" not in repr(instance):
        time.sleep(0.01)
    instance.cancel()
    assert (instance.status, instance.cost) == ("cancelled", 0)


@pytest.mark.parametrize(("fault", "advice"), [(401, "API key"), ("spend_limit", "no money")])
def test_a_fatal_fault_stops_a_map(server, project, fault, advice):
    server.on("Go", [Turn(faults=[fault])])
    group = readers(project, 100).wait(60)
    assert all(instance.status == "failed" and advice in instance.error for instance in group)
    assert len(server.requests) <= 16


def test_one_that_hangs_holds_up_no_sibling(server, project):
    server.on("Go 0", [Turn("Late.", hold=threading.Event())])
    group = readers(project, 4)
    assert [instance.wait(60).report for instance in group[1:]] == ["Done."] * 3
    assert group[0].status == "running"


def test_sixteen_near_the_limit_stay_under_it_and_go_on_after_a_raise(server, project):
    server.on("Go", [Turn("", READ, output_tokens=10_000)] * 2)
    group = readers(project, 16, spend_limit=2)
    requests = paused(group)
    assert {request.kind for request in requests} == {"spend"}
    assert 1.9 < billed(server) <= 2
    requests[0].approve()
    assert set(group.wait(60).df.status) == {"done"}
    assert group.cost == pytest.approx(billed(server))
    assert 3 < group.cost <= 4


def test_a_spend_request_takes_a_number_or_a_denial(server, project):
    instance = project.spawn("Go", read_only=True, spend_limit=0.001)
    paused(instance)[0].deny()
    assert (instance.wait(60).status, server.requests) == ("failed", [])
    instance.retry()
    with pytest.raises(ValueError, match="number"):
        paused(instance)[0].answer("plenty")
    paused(instance)[0].answer("0.10")
    assert instance.wait(60).status == "done"
    assert server.requests[0].body["max_tokens"] < 10_000


def test_the_daily_limit_bounds_a_loop_of_spawns(server, project):
    server.on("Go", [Turn("Said.", output_tokens=30_000)])
    project.daily_limit = 1
    group = ja.Group([project.spawn(f"Go {n}", read_only=True) for n in range(6)])
    assert "today's limit of $1.00" in paused(group)[0].summary
    assert billed(server) <= 1
    project.daily_limit = 10
    while project.requests:
        time.sleep(0.01)
    assert set(group.wait(60).df.status) == {"done"}


def test_an_unpriced_model_has_a_missing_cost_until_prices_are_given(server, project):
    unpriced = project.spawn("Go", read_only=True, model="local").wait(60)
    assert unpriced.cost is None
    assert unpriced.df.cost.isna().all()
    project.prices = {"local": {"input": 1, "output": 2}}
    assert project.spawn("Go on", read_only=True, model="local").wait(60).cost > 0


@pytest.mark.parametrize(
    "price",
    [3, {"input": 1}, {"input": 1, "output": -1}, {"input": float("nan"), "output": 1}],
)
def test_a_price_that_makes_no_sense_is_refused(project, price):
    with pytest.raises(ValueError, match="per million"):
        project.prices = {"local": price}


@pytest.mark.parametrize("read_only", [True, False])
def test_siblings_share_a_small_prefix_that_is_written_once(
    server, project, read_only, monkeypatch
):
    monkeypatch.setattr(pacing, "LONGEST_HOLD_BACK", 60)
    server.latency = 0.02
    project.map("Go {n}", [{"n": n} for n in range(8)], read_only=read_only).wait(60)
    first, *others = sorted(r.usage["cache_read_input_tokens"] for r in server.requests)
    assert first == 0 < others[0] == others[-1] < 2500
