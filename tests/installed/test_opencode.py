"""The real opencode, from npm, talking to the scripted server and to nothing else."""

import json
import os
import shutil
from urllib.parse import urljoin

import pytest
from scripts import until

from jupyter_agents.testing import ScriptedModel, Turn, call

pytestmark = pytest.mark.skipif(
    not shutil.which("opencode"), reason="opencode is not on PATH: npm install -g opencode-ai"
)
OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")


@pytest.fixture
def model(home, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENCODE_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    with ScriptedModel(models=["local"]) as server:
        priced = {"cost": {"input": 3, "output": 15}, "limit": {"context": 200_000, "output": 8000}}
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{server.url}/v1", "apiKey": server.api_key},
            "models": {"local": priced},
        }
        settings = {
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "model": "scripted/local",
            "share": "disabled",
        }
        (home / ".local/share/opencode").mkdir(parents=True)
        (home / ".config/opencode").mkdir(parents=True)
        (home / ".config/opencode/opencode.json").write_text(json.dumps(settings))
        for name in ("OPENCODE_PURE", *(f"OPENCODE_DISABLE_{name}" for name in OFF)):
            monkeypatch.setenv(name, "1")
        # Whatever else it might fetch ends at the scripted server, which has no such page.
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "npm_config_registry"):
            for spelling in (name.upper(), name.lower()):
                monkeypatch.setenv(spelling, urljoin(server.url, "/"))
        for spelling in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(spelling, "127.0.0.1")
        yield server
    assert not server.violations


def bash(command):
    return call("bash", command=command, description="Run it")


def test_it_edits_asks_is_followed_up_and_is_merged(p, model, repo):
    edit = call("edit", filePath="a.py", oldString="1", newString="2")
    model.on(
        "Bump A",
        [
            Turn("Editing.", edit),
            bash("git status --short"),
            bash("rm b.py"),
            "A is 2: `a.py:1`.",
            call("write", filePath="c.py", content="C = 1\n"),
            "Added C.",
        ],
    )
    assert "opencode" in p.agents
    instance = p.spawn("Bump A", agent="opencode", check="grep 2 a.py")

    def next_request():
        until(lambda: p.requests or instance.error, seconds=150)
        assert not instance.error
        return p.requests[0]

    request = next_request()
    assert request.summary == "run_command: git status --short"
    request.approve()
    request = next_request()
    assert request.summary == "run_command: rm b.py"
    request.deny("B is needed.")
    assert instance.wait().report == "A is 2: `a.py:1`.", instance.error
    assert "B is needed." in model.requests[-1].last
    assert "M a.py" in instance.pull("messages")
    assert "task" not in model.requests[-1].tools
    first_cost = instance.cost

    instance.send("Add C too.")
    assert instance.wait().report == "Added C.", instance.error
    assert instance.cost > first_cost > 0
    assert instance.df.model.tolist() == ["scripted/local"]
    assert sorted(instance.merge().files) == ["a.py", "c.py"]
    assert (repo / "a.py").read_text() == "A = 2\n" and (repo / "b.py").exists()
