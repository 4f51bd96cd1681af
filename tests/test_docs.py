"""Every example in the docs runs, and every link leads somewhere."""

import inspect
import re
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell

import jupyter_agents as ja

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```i?python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.stem
)
def test_examples_run(page, repo, model, monkeypatch, tmp_path):
    monkeypatch.chdir(repo)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", model.api_key)
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path))
    try:
        for example in EXAMPLE.findall(page.read_text()):
            assert shell.run_cell(example, store_history=True).success, example
    finally:
        ja.use(None)
        ja.Project(repo).close()
        InteractiveShell.clear_instance()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", EXAMPLE.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_public_names_exist():
    assert all(getattr(ja, name).__name__ == name for name in ja.__all__)


def test_the_reference_names_every_option():
    reference = (ROOT / "docs/reference.md").read_text()
    names = {*inspect.signature(ja.spawn).parameters, *inspect.signature(ja.Project).parameters}
    assert {"read_only", "max_parallel"} < names
    assert [name for name in names - {"path"} if f"`{name}`" not in reference] == []
