"""The tests' real Jupyter server and their helpers, and a browser on it."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jupyter_agents as ja

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from lab import Lab, jupyter_server, output_of, tab, until, write_notebook
from repos import commit

__all__ = ["commit", "jupyter_server", "output_of", "tab", "until", "write_notebook"]


@contextmanager
def lab_for(project: ja.Project) -> Iterator[Lab]:
    """JupyterLab in Chromium, which is installed if there is none on the PATH."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    with jupyter_server(project.path.parent) as server, sync_playwright() as playwright:
        yield Lab(playwright.chromium.launch(executable_path=chromium), server)
