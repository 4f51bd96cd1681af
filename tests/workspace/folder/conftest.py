import shutil
from contextlib import ExitStack

import pytest
from desk import Desk


@pytest.fixture
def desk_at(tmp_path):
    with ExitStack() as desks:
        yield lambda root: desks.enter_context(Desk(root, tmp_path / "home"))


@pytest.fixture
def desk(repo, desk_at):
    return desk_at(repo)


@pytest.fixture(params=["git", "no git"])
def either(request, repo, desk):
    """The same project, with its repository and without."""
    if request.param == "no git":
        shutil.rmtree(repo / ".git")
    return desk
