import os

import pytest
from hypothesis import settings
from repos import make_repo

import jupyter_agents as ja
from jupyter_agents.testing import ScriptedModel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE_"))]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep each test from the developer's records, credentials and git settings."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("JUPYTER_AGENTS_HOME", str(home / "agents"))
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(home / "anthropic"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return home


@pytest.fixture
def repo(tmp_path):
    files = {"a.py": "A = 1\n", "b.py": "B = 1\n", "docs/notes.md": "# Notes\n"}
    return make_repo(tmp_path / "project", files)


@pytest.fixture
def model():
    """The scripted server. Any request that the real one would refuse fails the test."""
    with ScriptedModel() as server:
        yield server
    assert not server.violations


@pytest.fixture
def project(repo, model):
    """It never asks, so that a test behaves the same with and without a sandbox."""
    with ja.Project(repo, ask="never", **model.settings) as opened:
        yield opened
    ja.use(None)
