import pytest
from tool_calls import callers

start = pytest.fixture(callers, name="start")


@pytest.fixture
def writer(start, repo):
    return start(repo)


@pytest.fixture
def reader(start, repo):
    return start(repo, read_only=True)


@pytest.fixture
def shared(start, repo):
    return start(repo, isolation="shared", path_scope=(".",))
