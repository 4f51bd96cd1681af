import pytest

from jupyter_agents.agent.model import pacing
from jupyter_agents.testing import ScriptedModel


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.002)
    monkeypatch.setattr(pacing, "LONGEST_WAIT", 0.02)


@pytest.fixture
def server():
    with ScriptedModel(models=["local"]) as server:
        yield server
    assert server.violations == []
