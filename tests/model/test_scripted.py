"""The scripted server, as a user of the plain SDK meets it."""

import subprocess
import sys

import anthropic
import pytest

from jupyter_agents.agent.model import Model
from jupyter_agents.testing import ScriptedModel, Turn, call

MARK = {"cache_control": {"type": "ephemeral"}}
USE = {"type": "tool_use", "id": "t1", "name": "look", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "seen"}
TEXT = {"type": "text", "text": "more"}


@pytest.fixture(scope="module")
def http():
    with anthropic.DefaultHttpxClient() as client:
        yield client


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def ask(model, http):
    client = anthropic.Anthropic(**model.settings, max_retries=0, http_client=http)

    def ask(*contents, **options):
        roles = ["user", "assistant"] * len(contents)
        messages = [{"role": r, "content": c} for r, c in zip(roles, contents, strict=False)]
        with client.messages.stream(
            model="claude-haiku-5-5", max_tokens=99, messages=messages, **options
        ) as stream:
            return stream.get_final_message()

    return ask


def test_the_latest_matching_script_plays_by_turn(model, ask):
    model.on("fix", ["Never."])
    model.on("fix it", [Turn("Looking.", call("look", at=1)), lambda r: f"I saw {r.results}."])
    first = ask("Please fix it.")
    assert (first.content[1].input, first.stop_reason) == ({"at": 1}, "tool_use")
    assert ask("fix it", [USE], [RESULT]).content[0].text == "I saw ['seen']."
    assert ask("fix it", "a", "b", "c", "d").content[0].text == "Done."
    assert ask("Something else.").content[0].text == "Done."
    assert [(r.turn, r.last) for r in model.requests[1:3]] == [(1, "seen"), (2, "d")]


@pytest.mark.parametrize(
    "contents",
    [
        ["go", "prefill"],
        ["go", [USE], "no result"],
        ["go", [USE], [TEXT, RESULT]],
        ["go", "no call", [RESULT]],
        ["go", [USE], [RESULT], [USE], [RESULT]],
        ["go", [], "after nothing"],
        [[{"type": "text", "text": " "}]],
        [[TEXT | MARK] * 5],
        ["go", [{"type": "thinking", "thinking": "x", "signature": "forged"}], "on"],
        ["go", [{"text": "no type"}], "on"],
    ],
)
def test_what_the_api_would_refuse_is_a_violation(model, ask, contents):
    with pytest.raises(anthropic.BadRequestError):
        ask(*contents)
    assert len(model.violations) == 1


def test_thinking_is_bound_to_what_came_before(model, ask):
    model.on("go", [Turn("Hi.", thinking="Hm.")])
    said = ask("go", system="One.").content
    ask("go", said, "on", system="One.")
    with pytest.raises(anthropic.BadRequestError, match="changed"):
        ask("go", said, "on", system="Two.")


def test_the_cache_is_written_then_read(ask):
    system = [{"type": "text", "text": "word " * 100, **MARK}]
    first, second = (ask(words, system=system).usage for words in ("one", "two"))
    assert first.cache_creation_input_tokens == second.cache_read_input_tokens > 100
    assert first.cache_read_input_tokens == second.cache_creation_input_tokens == 0


def test_mistakes_in_a_script_are_reported(model, ask):
    with pytest.raises(ValueError, match="Did you mean 'stall'"):
        Turn(faults=["stal"])
    with pytest.raises(TypeError, match="starts with its text"):
        Turn(call("look"))
    model.on("go", lambda request: request.results[3])
    with pytest.raises(anthropic.BadRequestError):
        ask("go")
    assert "IndexError" in model.violations[0]


def test_it_runs_as_a_process_until_its_input_closes(tmp_path, http):
    (tmp_path / "script.py").write_text("model.on('go', ['From afar.'])")
    command = [sys.executable, "-m", "jupyter_agents.testing", tmp_path / "script.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        url = server.stdout.readline().decode().strip()
        reply = anthropic.Anthropic(base_url=url, api_key="any", http_client=http).messages.create(
            model="claude-haiku-5-5", max_tokens=9, messages=[{"role": "user", "content": "go"}]
        )
    assert (reply.content[0].text, server.returncode) == ("From afar.", 0)
    assert Model(base_url=url).scripted
