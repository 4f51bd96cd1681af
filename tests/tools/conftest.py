import pytest
from clusters import on_cluster, shared_client
from tool_calls import callers


def pytest_generate_tests(metafunc):
    """Tests of a workspace run against both kinds. A shared one is always local."""
    if "start" in metafunc.fixturenames:
        local = "shared" in metafunc.fixturenames or metafunc.module.__name__.endswith("pulls")
        metafunc.parametrize("start", ["local"] if local else ["local", "cluster"], indirect=True)


@pytest.fixture
def start(request):
    local = request.param == "local"
    yield from callers(None if local else on_cluster(shared_client(request.config)))


@pytest.fixture
def writer(start, repo):
    return start(repo)


@pytest.fixture
def reader(start, repo):
    return start(repo, read_only=True)


@pytest.fixture
def shared(start, repo):
    return start(repo, isolation="shared", path_scope=(".",))
