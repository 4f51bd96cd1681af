import random

import pytest
from shells import checkout_of


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def checkout(repo, private_home):
    return checkout_of(repo, private_home / "agents" / "one")


@pytest.fixture
def mark():
    """A length of sleep that no other process has."""
    return f"120.{random.SystemRandom().randrange(10**12)}"
