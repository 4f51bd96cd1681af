import sys
import time

import psutil
import pytest
from acp_agent import scripted
from scripts import until

from jupyter_agents.agent.installed import agent as installed


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("print('out of memory', file=sys.stderr); os._exit(3)", ["exit code 3", "out of memory"]),
        ("raise Fault(-32603, 'Overloaded')", ["failed: Overloaded"]),
        ("raise Fault(-32000, 'Expired')", ["needs a login", "installed_access"]),
        ("stop = 'refusal'", ["refused"]),
        ("stop = 'max_tokens'", ["token limit"]),
        ("stop = 'nonsense'", ["invalid answer"]),
        ("os.close(1); hang()", []),
        ("hang()", ["hung", "2 seconds"]),
    ],
)
def test_a_failure_is_clear_and_keeps_the_work(p, monkeypatch, ending, words):
    monkeypatch.setattr(installed, "SILENCE_SECONDS", 2)
    script = (
        f"if 'interrupted' not in prompt: edit('a.py', 'kept'); say('Half'); {ending}\nsay('!')"
    )
    instance = p.spawn("Go", agent=scripted(script)).wait()
    assert (instance.status, instance.report) == ("failed", None)
    assert all(word in instance.error for word in [*words, "retry()"])
    assert "+kept" in str(instance.diff())
    instance.retry()
    assert instance.wait().report == "!"


def test_failures_at_the_start(p, monkeypatch):
    def error(agent):
        return p.spawn("Go", agent=agent).wait().error

    assert "needs a login" in error(scripted("", refuses={"session/new": -32000}))
    assert "version 2" in error(scripted("", version=2))
    assert "bad flag" in error([sys.executable, "-c", "raise SystemExit('bad flag')"])
    assert "without a report" in error(scripted(""))
    monkeypatch.setattr(installed, "START_SECONDS", 0.3)
    assert "did not answer" in error(["sleep", "600"])


def test_turn_and_time_limits_stop_it(project):
    project.max_turns = 5
    assert "turn limit" in project.spawn("Go", agent=scripted("while 1: run('ls')")).wait().error
    project.time_limit = 0.5
    chatty = scripted("while 1: say('.'); time.sleep(0.05)")
    assert "time limit" in project.spawn("Go", agent=chatty).wait().error


def test_waiting_for_a_person_is_no_hang(p, monkeypatch):
    monkeypatch.setattr(installed, "SILENCE_SECONDS", 1)
    instance = p.spawn("Go", agent=scripted("say(str(run('ls')))"))
    (request,) = until(lambda: p.requests)
    time.sleep(1.5)
    request.approve()
    assert instance.wait().report == "True"


def test_noise_and_unknown_messages_are_passed_over(p, caplog):
    script = """
        print('Starting up...'); input()
        update('from_the_future'); update('tool_call')
        send(id=99, method='terminal/create', params={})
        say(str(json.loads(input())['error']['code'])); say('\\ud83d'); say('\\ude00')
    """
    assert p.spawn("Go", agent=scripted(script)).wait().report == "-32601😀"
    assert not caplog.records


def test_a_request_that_it_abandons_is_withdrawn(p):
    instance = p.spawn("Go", agent=scripted("request(begin('execute', 'ls')); say('Never mind.')"))
    until(lambda: instance.status == "done")
    assert not p.requests


def test_cancel_ends_its_processes_and_its_request(p):
    script = "import subprocess; subprocess.Popen(['sleep', '601']); edit('a.py', 'x'); run('ls')"
    instance = p.spawn("Go", agent=scripted(script))
    until(lambda: p.requests)
    children = psutil.Process().children(recursive=True)
    (sleeper,) = (child for child in children if child.cmdline() == ["sleep", "601"])
    instance.cancel()
    assert instance.status == "cancelled" and not p.requests
    until(lambda: not sleeper.is_running())
    assert "+x" in str(instance.diff())
