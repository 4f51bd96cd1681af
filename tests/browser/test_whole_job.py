"""From a cell to a merge, with a real kernel."""

import re
import shutil
from pathlib import Path

import nbformat
from lab import Lab, button, opening, tab, write_notebook
from playwright.sync_api import expect
from repos import git
from scripts import until
from shells import needs_sandbox

from jupyter_agents.testing import Turn, call

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
SPAWN = "%%agents spawn -o team\nRaise A to two\n---\nRaise B to two"
RESULTS = "print(team.df.status.tolist(), team.df.report.tolist())"


def script(model):
    command = call("run_command", command="echo 'A = 2' > a.py", network=True)
    model.on("Raise A", [Turn("I will run a command.", command), "**A** is two."])
    model.on("Raise B", [Turn("", call("write_file", path="b.py", content="B = 2\n")), "B is two."])


def approve_review_and_merge(lab, repo):
    block = lab.cell(1).get_by_role("group", name="2 instances")
    expect(block).to_contain_text("scripted")
    expect(block.locator(".ja-request pre")).to_have_text("echo 'A = 2' > a.py")
    expect(lab.cell(2).locator(".jp-InputPrompt")).to_have_text("[*]:")
    button(block, "Approve").click()

    diff = lab.cell(2).locator(".ja-root")
    expect(diff.locator(".ja-source.ja-added")).to_have_text(["A = 2", "B = 2"])
    assert (repo / "a.py").read_text() == "A = 1\n"

    button(block, re.compile("A to two")).click()
    expect(block.locator(".ja-markdown strong")).to_have_text("A")
    tab(block, "Transcript").click()
    expect(block).to_contain_text("I will run a command.")
    button(block, "Merge 2 finished").click()
    expect(block).to_contain_text("2 merged")
    assert git(repo, "show", "HEAD:a.py", "HEAD:b.py") == "A = 2\nB = 2"
    expect(lab.run(RESULTS)).to_contain_text("['merged', 'merged'] ['**A** is two.', 'B is two.']")


def run_all_of(lab, repo, name):
    notebook = lab.open(Path(shutil.copy(NOTEBOOKS / name, repo)), kernel=True)
    lab.command("notebook:run-all-cells")
    return notebook


def saved_card(lab, file, cell):
    lab.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    return nbformat.read(file, 4).cells[cell].outputs[0].data["text/html"]


@needs_sandbox  # without one, every command asks
def test_the_tour(lab, repo):
    notebook = run_all_of(lab, repo, "tour.ipynb")
    block = notebook.get_by_role("group", name="3 instances")
    expect(block.locator(".ja-request pre")).to_contain_text("pip --version")
    expect(lab.cell(5).locator(".jp-InputPrompt")).to_have_text("[*]:")
    button(block, "Approve").click()
    expect(notebook.locator(".ja-file").first).to_contain_text("prices/")
    expect(block).to_contain_text("3 merged")
    expect(notebook).to_contain_text(re.compile(r"\d+ passed"))

    until(lambda: "3 merged" in saved_card(lab, repo / "tour.ipynb", 3))
    assert (repo / "tour.ipynb").stat().st_size < 100_000


@needs_sandbox
def test_the_task_notebook(lab, repo):
    notebook = run_all_of(lab, repo, "task.ipynb")
    for _ in range(2):
        request = notebook.get_by_role("group", name="wants to merge").first
        expect(request.locator(".ja-source.ja-added").first).to_be_visible()
        id = request.get_attribute("data-request")
        button(request, "Approve").click()
        expect(notebook.locator(f'[data-request="{id}"]')).to_have_count(0)
    expect(notebook).to_contain_text("3 instances started together")
    expect(notebook).to_contain_text(re.compile(r"\d+ passed"))


def test_the_run_notebook(lab, repo):
    board = run_all_of(lab, repo, "run.ipynb").locator(".ja-edged").first
    expect(board.get_by_role("status")).to_have_text("Merged")
    expect(board.locator(".ja-graph g")).to_have_count(5)
    expect(board).to_contain_text("check passed")


def test_run_all_in_notebook_7(browser, server, repo, model):
    script(model)
    cells = opening(model), SPAWN, "team.wait().diff()"
    write_notebook(repo / "work.ipynb", *map(nbformat.v4.new_code_cell, cells))
    lab = Lab(browser, server, f"notebooks/{repo.name}/work.ipynb")
    lab.page.wait_for_function("jupyterapp.shell.currentWidget?.sessionContext.session?.kernel")
    lab.command("notebook:run-all-cells")
    approve_review_and_merge(lab, repo)

    lab.command("jupyter-agents:show")
    expect(lab.page.get_by_role("group", name="Done")).to_contain_text("B is two.")
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.page.context.close()


def test_a_reload_in_mid_wait_and_then_no_kernel(lab, repo, model):
    script(model)
    lab.notebook(repo / "work.ipynb", opening(model))
    lab.command("notebook:run-all-cells")
    card = lab.run("fix = p.spawn('Raise A'); fix.show(); fix.wait(); open('waited', 'w').close()")
    expect(button(card, "Approve")).to_be_visible()
    lab.page.evaluate("opened.context.save()")
    until(
        lambda: (
            "work.ipynb"
            in str([f.read_text() for f in lab.server.root.parent.glob("config/lab/workspaces/*")])
        )
    )

    lab.reload()
    button(card, "Approve").click()
    until((repo / "waited").exists)
    until(lambda: "is two" in saved_card(lab, repo / "work.ipynb", 1))

    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    tab(card, "Changes").click()
    expect(card.locator(".ja-source.ja-added")).to_have_text("A = 2")
    button(card, "Merge").click()
    expect(card).to_contain_text("Merged 1 file as commit")
    assert (repo / "a.py").read_text() == "A = 2\n"
    expect(card).not_to_contain_text(
        re.compile("Loading widget|model not found"), use_inner_text=True
    )
