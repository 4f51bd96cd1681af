"""Retake the pictures of JupyterLab in docs/images: `python docs/screenshots.py`.

Everything is real but the model's words.
"""

import re
import shutil
import sys
import tempfile
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from lab import Lab, button, jupyter_server, opening, tab
from playwright.sync_api import sync_playwright
from repos import make_repo

from jupyter_agents.testing import ScriptedModel, Turn, call

IMAGES = Path(__file__).parent / "images"
READER = '''import csv


def read_prices(path):
    """Closing prices by ticker."""
    with open(path, newline="") as file:
        rows = csv.DictReader(file)
        return {row["ticker"]: float(row["close"]) for row in rows}
'''
FILES = {
    "prices/io.py": READER,
    "prices/stats.py": "def mean(values):\n    return sum(values) / (len(values) - 1)\n",
    "README.md": "# prices\n",
    ".gitignore": "*.ipynb\n",
}
SNIFF = """dialect = csv.Sniffer().sniff(file.readline(), ",;")
        file.seek(0)
        rows = csv.DictReader(file, dialect=dialect)"""
SPAWN = """%%agents spawn -o fix --name semicolons --check "python -m compileall -q prices"
Make read_prices() accept semicolon-separated files."""
GROUP = """%%agents spawn -o team
Fix the off-by-one in mean()
---
Find out whether pyarrow reads our files faster
---
Write a usage section for the README"""
STEPS = {"1": "Trace how prices are read", "2": "Trace how they are averaged", "3": "Reconcile"}
PLAN = [
    {"id": "survey", "role": "explore", "outcome": "List uses of the old API"},
    {"id": "reader", "role": "implement", "outcome": "Port the reader", "depends_on": ["survey"]},
    {
        "id": "stats",
        "role": "implement",
        "outcome": "Port the statistics",
        "depends_on": ["survey"],
    },
    {
        "id": "review",
        "role": "review",
        "outcome": "Review the port",
        "depends_on": ["reader", "stats"],
    },
]


def script(model, held):
    def edit(path, old, new):
        return Turn("", call("edit_file", path=path, old=old, new=new))

    def plan(*statuses):
        steps = zip(STEPS, STEPS.values(), statuses, strict=True)
        return call("update_plan", steps=[{"id": i, "text": t, "status": s} for i, t, s in steps])

    def helper(step):
        return call("spawn_agent_instance", outcome=STEPS[step], step_id=step, role="explore")

    look = Turn("", call("read_file", path="prices/io.py"))
    sniff = edit("prices/io.py", "rows = csv.DictReader(file)", SNIFF)
    mean = edit("prices/stats.py", "(len(values) - 1)", "len(values)")
    install = call("run_command", command="pip install pyarrow", network=True)
    busy = [look, Turn("Done.", hold=held)]
    model.on("semicolon", [look, sniff, "`read_prices()` now detects `,` or `;` from the header."])
    model.on("off-by-one", [mean, "mean() divided by n - 1. It now divides by n."])
    model.on("pyarrow", [look, Turn("I need pyarrow to time it.", install)])
    model.on("usage section", busy)
    model.on("how prices are read", [look, "Prices are parsed as floats in prices/io.py:8."])
    model.on("how they are averaged", busy)
    delegate = Turn(
        "Two paths are involved, so I will have each traced.",
        plan("doing", "doing", "pending"),
        helper("1"),
        helper("2"),
    )
    model.on("Why is the average", [delegate, Turn("", call("await_agent_instance"))])
    model.on("Port the reader", [sniff, "The reader is ported."])
    model.on("Port the statistics", busy)


def take(lab, repo, model):
    page = lab.page
    page.add_style_tag(content=".Toastify{display:none}")
    lab.notebook(repo / "prices.ipynb", opening(model))
    lab.command("notebook:run-all-cells")
    page.evaluate("jupyterapp.shell.collapseLeft()")
    fix, team = lab.run(SPAWN), lab.run(GROUP)
    button(fix, "Merge").wait_for()
    tab(fix, "Changes").click()
    fix.locator(".ja-added").first.wait_for()
    button(team, "Approve").wait_for()
    button(team, "Merge 1 finished").wait_for()
    page.evaluate("opened.content.model.sharedModel.deleteCell(0)")
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / "cards.png")

    page.evaluate("opened.content.model.sharedModel.deleteCellRange(0, 2)")
    task = lab.run("%%agents task --name average\nWhy is the average price too high?")
    task.get_by_text("parsed as floats").wait_for()
    run = lab.run(f"p.coordinate('Move the package to the new API', name='port', plan={PLAN})")
    run.get_by_text("The reader is ported.").wait_for()
    task.locator(".ja-card").screenshot(path=IMAGES / "lab-task.png")
    run.locator(".ja-card").screenshot(path=IMAGES / "lab-run.png")

    page.set_viewport_size({"width": 1280, "height": 680})
    lab.command("jupyter-agents:open-tab")
    board = page.locator("#jupyter-agents-dashboard")
    button(board, "Approve").wait_for()
    page.screenshot(path=IMAGES / "lab-dashboard.png")

    lab.theme("Dark")
    button(board, re.compile("semicolons")).click()
    tab(board, "Changes").click()
    board.get_by_title("Comment on line 7").last.click()
    board.get_by_label("Your comment").fill("Accept tabs too.")
    page.screenshot(path=IMAGES / "lab-review.png")


def main():
    held = threading.Event()
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        jupyter_server(Path(folder)) as server,
        sync_playwright() as playwright,
    ):
        script(model, held)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        size = {"width": 1100, "height": 1110}
        lab = Lab(browser, server, viewport=size, device_scale_factor=1.5)
        take(lab, make_repo(server.root / "prices", FILES), model)
        held.set()


if __name__ == "__main__":
    main()
