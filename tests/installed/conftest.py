import pytest

import jupyter_agents as ja
from jupyter_agents.workspace.commands.sandbox import sandbox_problem


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home folder, so that no agent meets the developer's login."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.delenv(f"XDG_{name}_HOME", raising=False)
    return folder


@pytest.fixture
def p(repo):
    """It has no model and no key, which installed agents do not need."""
    with ja.Project(repo) as opened:
        yield opened


@pytest.fixture
def sandboxed():
    if problem := sandbox_problem():
        pytest.skip(problem)
