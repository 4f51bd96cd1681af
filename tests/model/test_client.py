import asyncio
import json
import threading

import pytest
from callers import TOOLS, Caller, drive, finish, finish_all, open_spend, text, until
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agents.agent.model import Conversation, pacing
from jupyter_agents.agent.model.stream import Decoder, Draft
from jupyter_agents.testing import ScriptedModel, Turn, broken_call, call
from jupyter_agents.testing.events import compose, events


@pytest.fixture
def spend(tmp_path):
    return open_spend(tmp_path)


def first_reply(server, caller):
    return drive(server.settings, lambda m: m.reply(caller.conversation, caller.meter, caller))


def test_text_streams_and_is_priced(server, spend):
    server.on("Go", [Turn("naïve café, 你好 🙂", output_tokens=1000)])
    caller = Caller(spend)
    reply = finish(server.settings, caller)
    assert (reply.content, reply.stop_reason) == (text("naïve café, 你好 🙂"), "end_turn")
    assert "".join(caller.pieces) == "naïve café, 你好 🙂"
    written = server.requests[0].usage["cache_creation_input_tokens"]
    assert caller.cost == pytest.approx((written * 2.5 + 1000 * 10) / 1e6)
    assert caller.conversation.tokens >= written


def test_thinking_and_unknown_blocks_go_back_as_they_came(server, spend):
    novel = {"type": "hologram", "shape": {"sides": [1, 2]}}
    hidden = {"type": "redacted_thinking", "data": "abc"}
    turn = Turn("Looking.", hidden, novel, call("look", at="é"), call("look"), thinking="Hm.")
    server.on("Go", [turn, Turn("", call("look"), thinking=""), "Seen."])
    assert finish(server.settings, Caller(spend)).content == text("Seen.")
    sent = server.requests[-1].body["messages"][1]["content"]
    assert [block["type"] for block in sent[:2]] == ["thinking", "text"]
    assert sent[2:4] == [hidden, novel]
    assert [block["input"] for block in sent[4:]] == [{"at": "é"}, {}]


@pytest.mark.parametrize("raw", ['{"at": "x', "[1]", "nonsense", "[" * 5000])
def test_malformed_input_is_marked_and_can_be_sent_back(server, spend, raw):
    server.on("Go", [Turn("", call("look", at=1), broken_call("look", raw))])
    reply = first_reply(server, Caller(spend))
    assert [block["input"] for block in reply.content] == [{"at": 1}, {}]
    assert reply.broken_calls == {reply.content[1]["id"]}
    assert finish(server.settings, Caller(spend)).content == text("Done.")


def test_the_call_at_which_a_reply_ran_out_is_broken(server, spend):
    server.on("Go", [Turn("", call("look", a=1), call("look", a=2), stop_reason="max_tokens")])
    reply = first_reply(server, Caller(spend))
    assert reply.broken_calls == {reply.content[1]["id"]}


def test_lone_surrogates_are_harmless_both_ways(server, spend):
    server.on("Go", [Turn("a\ud83db", broken_call("look", '{"at": "\\udc80"}')), "Fine."])
    caller = Caller(spend, "Go \udcff", system="Be \ud800")
    assert finish(server.settings, caller).content == text("Fine.")
    said, called = server.requests[1].body["messages"][1]["content"]
    assert (said["text"], called["input"]) == ("a\ufffdb", {"at": "?"})
    "".join(caller.pieces).encode()


def test_blank_replies_and_consecutive_messages_make_a_valid_request(server, spend):
    server.on("Go", [Turn(" \n"), "Second."])
    caller = Caller(spend)
    finish(server.settings, caller)
    caller.conversation.append("user", text("One."))
    caller.conversation.append("user", [*text(""), *text("Two.")])
    assert finish(server.settings, caller).content == text("Second.")
    assert server.requests[1].last == "One.\nTwo."
    assert len(server.requests[1].body["messages"]) == 3


def test_a_paused_turn_that_ends_in_thinking_goes_on(server, spend):
    server.on("Go", [Turn(thinking="Hm.", stop_reason="pause_turn"), "Ready."])
    caller = Caller(spend)
    assert finish(server.settings, caller).stop_reason == "pause_turn"
    assert finish(server.settings, caller).content == text("Ready.")


def test_effort_is_sent_and_an_image_is_not_counted_as_text():
    conversation = Conversation("strong", "", [], effort="low")
    image = {"type": "image", "source": {"type": "base64", "data": "A" * 400_000}}
    conversation.append("user", [image])
    body = json.loads(conversation.body(5))
    assert (body["model"], body["output_config"]) == ("claude-opus-5-6", {"effort": "low"})
    assert conversation.tokens < 2000


@given(
    st.text(min_size=1), st.dictionaries(st.text(), st.text()), st.integers(1, 300), st.booleans()
)
def test_a_stream_may_be_cut_into_any_chunks(words, arguments, size, crlf):
    turn = Turn(words, call("look", **arguments), thinking=words)
    message = compose(turn, {"model": "m", "max_tokens": 9}, "", {"input_tokens": 1})
    data = b"".join(events(message, 5, broken=False)).replace(b"\n", b"\r\n" if crlf else b"\n")
    decoder, draft = Decoder(), Draft()
    shown = [draft.add(decoder.feed(data[i : i + size])) for i in range(0, len(data), size)]
    assert "".join(shown) == words
    assert draft.finish().content == message["content"]


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.text()), min_size=1))
def test_any_history_encodes_within_its_bound(history):
    conversation = Conversation("middle", "Be brief.", TOOLS)
    for role, words in history:
        conversation.append(role, text(f"x{words}"))
    messages = json.loads(conversation.body(1))["messages"]
    found = [(m["role"], block["text"][1:]) for m in messages for block in m["content"]]
    assert found == history
    assert conversation.most_tokens > sum(len(words.encode()) for _, words in history)


def test_siblings_write_the_shared_prefix_once(spend, monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_HOLD_BACK", 60)
    with ScriptedModel(latency=0.05) as server:
        server.on("Go", [call("look")] * 3)
        finish_all(server.settings, [Caller(spend, f"Go {i}") for i in range(16)])
    assert len(server.requests) == 16 * 4
    assert sum(r.usage["cache_read_input_tokens"] == 0 for r in server.requests) == 1
    assert not any(request.usage["input_tokens"] for request in server.requests)


def test_another_sibling_writes_the_prefix_if_the_first_fails(server, spend, monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_HOLD_BACK", 60)
    server.latency = 0.05
    server.on("Go 0", [Turn(faults=[400])])
    finish_all(server.settings, [Caller(spend, f"Go {i}") for i in range(6)])
    reads = [r.usage["cache_read_input_tokens"] > 0 for r in server.requests if r.usage]
    assert reads == [False, True, True, True, True]


@pytest.mark.parametrize("case", ["short prefix", "warm", "server caches nothing", "first hangs"])
def test_siblings_are_not_held_back_in_vain(spend, monkeypatch, case):
    monkeypatch.setattr(pacing, "LONGEST_HOLD_BACK", 0.05 if case == "first hangs" else 600)
    monkeypatch.setattr(pacing, "CACHE_SECONDS", 300 if case == "warm" else 0)
    system = {"system": "Be brief."} if case == "short prefix" else {}

    async def work(model):
        if case in ("warm", "server caches nothing"):
            await Caller(spend, "Warm up.").finish(model)
        callers = [Caller(spend, f"Go {i}", **system) for i in range(4)]
        tasks = [asyncio.create_task(caller.finish(model)) for caller in callers]
        await until(lambda: server.active == 4)
        for task in tasks:
            task.cancel()

    with ScriptedModel(min_cache_tokens=10**6 * (case == "server caches nothing")) as server:
        server.on("Go", [Turn("Late.", delay=600)])
        drive(server.settings, work)
    assert server.peak == 4


def test_there_is_no_cap_on_connections(spend):
    release = threading.Event()

    async def work(model):
        callers = [Caller(spend, f"Go {i}", system="") for i in range(1050)]
        replies = asyncio.gather(*(caller.finish(model) for caller in callers))
        await until(lambda: server.active == len(callers))
        release.set()
        return await replies

    with ScriptedModel(strict=False) as server:
        server.on("Go", [Turn("Here.", hold=release)])
        assert all(reply.content == text("Here.") for reply in drive(server.settings, work))
