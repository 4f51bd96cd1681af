"""Opt-in: a real model on llama.cpp's server. docs/testing.md says how to run it."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest
from repos import make_repo

import jupyter_agents as ja
from jupyter_agents.agent.model import pacing

GGUF = os.environ.get("JUPYTER_AGENTS_TEST_GGUF")
pytestmark = pytest.mark.skipif(not GGUF, reason="JUPYTER_AGENTS_TEST_GGUF names no model file")


@pytest.fixture
def llama():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = f"--jinja --ctx-size 8192 --parallel 1 --temp 0 --predict 200 --port {port}"
    with subprocess.Popen(["llama-server", "--model", GGUF, *options.split()]) as server:
        try:
            while not healthy(url):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def healthy(url):
    with suppress(OSError), urlopen(f"{url}/health"):
        return True
    return False


@pytest.mark.timeout(1800)
def test_a_real_model_reads_a_file_and_reports_what_it_holds(llama, tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.5)
    repo = make_repo(tmp_path / "project", {"word.txt": "The word is pomegranate.\n"})
    with ja.Project(repo, base_url=llama, model="local", max_turns=5) as project:
        brief = "Call read_file with the path word.txt, then tell me the word in that file."
        instance = project.spawn(brief, read_only=True).wait()
        assert (instance.status, instance.error) == ("done", None)
        assert "pomegranate" in instance.report
        assert instance.cost is None
        assert instance.df.output_tokens[0] > 0
