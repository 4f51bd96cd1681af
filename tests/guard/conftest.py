import pytest
from shells import checkout_of


@pytest.fixture
def checkout(repo, private_home):
    return checkout_of(repo, private_home / "agents" / "one")
