"""Short ways to script the model, and to wait for what it sets off."""

import time

from jupyter_agents.testing import call


def write_file(path, content):
    return call("write_file", path=path, content=content)


def read_file(path):
    return call("read_file", path=path)


def run_command(command, **options):
    return call("run_command", command=command, **options)


def until(condition, seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
