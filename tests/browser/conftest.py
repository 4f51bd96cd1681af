import os
import shutil
from pathlib import Path

import pytest
from lab import Lab, jupyter_server
from playwright.sync_api import expect, sync_playwright
from repos import make_repo

import jupyter_agents as ja

expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright holds an event loop, which other tests must not inherit."""
    with sync_playwright() as playwright:
        names = (
            "chromium",
            "chromium-browser",
            "google-chrome",
            playwright.chromium.executable_path,
        )
        found = next(filter(None, map(shutil.which, names)), None)
        if not found:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up("No Chromium: put one on PATH, or run `playwright install chromium`.")
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with jupyter_server(tmp_path_factory.mktemp("jupyter")) as server:
        yield server


@pytest.fixture(scope="module")
def shared_lab(browser, server):
    return Lab(browser, server)


@pytest.fixture
def lab(shared_lab, repo):
    shared_lab.close_all()
    yield shared_lab
    shared_lab.close_all()


@pytest.fixture
def repo(server, request, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENTS_HOME", str(server.home))
    files = {"a.py": "A = 1\n", "b.py": "B = 1\n", ".gitignore": "outputs/\nwork.ipynb\n"}
    root = make_repo(server.root / request.node.name[5:45].replace("[", "_").strip("]"), files)
    yield root
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def project(repo, model):
    """Its engine is in this process, which to the server is just another kernel."""
    with ja.Project(repo, **model.settings) as project:
        yield project


@pytest.fixture
def serious_findings(lab):
    script = Path(__file__).parents[2] / "labextension/node_modules/axe-core/axe.min.js"

    def find():
        if not lab.page.evaluate("'axe' in window"):
            lab.page.add_script_tag(path=script)
        found = lab.page.evaluate("axe.run('.ja-root').then(result => result.violations)")
        return [
            (finding["id"], node["html"], node["failureSummary"])
            for finding in found
            if finding["impact"] in ("serious", "critical")
            for node in finding["nodes"]
        ]

    return find
