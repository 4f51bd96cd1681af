"""The sidebar and the tab, and what the extension does around them."""

import re
import threading

import nbformat
import pytest
from lab import button, opening, tab
from playwright.sync_api import expect
from repos import commit, git, make_repo
from scripts import until

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call

EDIT = [call("write_file", path="a.py", content="A = 2\n"), "Edited."]
ONLINE = [call("run_command", command="echo fetched", network=True), "Fetched."]


@pytest.fixture
def crowd(project, model):
    held = threading.Event()
    model.on("Edit", EDIT)
    model.on("Fetch", ONLINE)
    model.on("Think", Turn("Done.", hold=held))
    model.on("Refuse", Turn("No.", stop_reason="refusal"))
    model.on("Chat", [call("message_teammate", to="thinker", text="Any news?"), "Asked."])
    model.on(
        "Lead", [call("spawn_agent_instance", outcome="Help out"), call("await_agent_instance")]
    )
    pair = project.team("pair")
    project.spawn("Think it over", name="thinker", team=pair, read_only=True)
    project.spawn("Fetch the data", name="fetcher")
    resting = [
        project.spawn("Edit a.py", name="editor", role="implement"),
        project.spawn("Refuse this", name="refuser", role="explore"),
        project.spawn("Chat a bit", name="chatter", team=pair, read_only=True),
        project.task("Lead the way", name="leader"),
    ]
    for each in resting:
        each.wait(60)
    until(lambda: project.requests)
    yield
    held.set()


def names(scope):
    return scope.locator(".ja-row-name > b")


def test_sections_filters_and_search(lab, project, crowd, serious_findings):
    board = lab.dashboard(project)
    sections = {
        "Needs you": ["fetcher", "refuser", "editor"],
        "Running": ["thinker"],
        "Done": ["leader", "chatter"],
    }
    for section, expected in sections.items():
        expect(names(board.get_by_role("group", name=section, exact=True))).to_have_text(expected)
    expect(lab.page.locator(".ja-status-item")).to_have_text(re.compile("1 active.*3 need you"))
    expect(button(board, re.compile("editor"))).to_contain_text("scripted")
    button(board, "1 instance").click()
    expect(board).to_contain_text("Help out")
    button(board, "List").click()

    button(board, "Status").click()
    board.get_by_label("Failed").check()
    board.get_by_role("checkbox", name="Done").check()
    expect(names(board)).to_have_text(
        ["refuser", "editor", "thinker", "leader", "Help out", "chatter"]
    )
    button(board, "Role").click()
    board.get_by_label("explore").check()
    expect(names(board)).to_have_text(["refuser"])
    button(board, "Clear").click()
    button(board, "Team").click()
    board.get_by_role("checkbox", name="pair").check()
    expect(names(board)).to_have_text(["thinker", "chatter"])
    expect(board).to_contain_text(re.compile("chatter → thinker.*Any news"))
    assert not serious_findings()
    button(board, "Clear").click()
    board.get_by_label("Search agents").fill("A.PY")
    expect(names(board)).to_have_text(["editor"])


def test_a_narrow_dark_sidebar_by_keyboard(lab, project, crowd, serious_findings):
    board, keys = lab.dashboard(project, tab=False), lab.page.keyboard
    lab.theme("Dark")
    assert board.bounding_box()["width"] <= 260
    expect(button(board, "Approve")).to_be_visible()
    assert not serious_findings()
    assert board.locator(".ja-board").evaluate("board => board.scrollWidth <= board.clientWidth")

    keys.press("Alt+j")
    expect(board.locator(".ja-request")).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    expect(board).to_contain_text("Fetched.")

    button(board, re.compile("editor")).press("Enter")
    tab(board, "Report").press("ArrowRight")
    expect(board.locator(".ja-source.ja-added")).to_have_text("A = 2")
    assert not serious_findings()
    assert board.locator(".ja-detail").evaluate("pane => pane.scrollWidth <= pane.clientWidth")
    keys.press("Escape")
    expect(button(board, re.compile("editor"))).to_be_focused()
    lab.theme("Light")


def test_settings_grants_and_roles(lab, project, model, repo, serious_findings):
    board = lab.dashboard(project)
    expect(board).to_contain_text("No agents yet")
    model.on("Fetch", ONLINE)
    project.spawn("Fetch the data")
    button(board, "Always allow").click()

    button(board, "Settings").click()
    board.get_by_label("Spend limit").fill("1,5")
    button(board, "Save").click()
    expect(board.get_by_role("alert")).to_contain_text("spend_limit")
    board.get_by_label("Spend limit").fill("1.5")
    board.get_by_label("Instances at once").fill("3")
    board.get_by_label("When to ask").select_option("always")
    button(board, "Save").click()
    expect(board).to_contain_text("Saved")
    assert (project.spend_limit, project.max_parallel, project.ask) == (1.5, 3, "always")
    assert not serious_findings()
    button(board, "Revoke").click()
    until(lambda: not project.grants)
    board.get_by_label("New branch").fill("trial")
    button(board, "Create branch").click()
    expect(board).to_contain_text("trial (current)")
    expect(board.locator(".ja-branches button").first).to_have_text("trial (current)")
    button(board, "main").click()
    expect(board).to_contain_text("main (current)")
    assert git(repo, "branch", "--show-current") == "main"

    button(board, "Roles").click()
    button(board, "New role").click()
    board.get_by_label("Name").fill("statistician")
    board.get_by_label("Description").fill("Checks: the numbers")
    board.get_by_label("Tools").fill("read_file, search_files")
    assert not serious_findings()
    button(board, "Save").click()
    expect(button(board, re.compile("statistician"))).to_contain_text("Checks: the numbers")
    assert project.roles["statistician"].tools == ("read_file", "search_files")


def test_the_launcher_adds_a_cell_and_runs_it(lab, repo, model):
    model.on("Edit", EDIT)
    lab.notebook(repo / "work.ipynb", opening(model) + "\nprint('is', 'open')")
    lab.command("notebook:run-all-cells")
    expect(lab.cell(0)).to_contain_text("is open")
    form = lab.page.locator("#jupyter-agents-sidebar")
    lab.command("jupyter-agents:new")
    form.get_by_label("What should be done").fill("Edit a.py, costing $5 {each}")
    form.get_by_label("Variable").fill("fix")
    form.get_by_label("Scope").fill("a.py, my docs")
    form.get_by_label("Check").fill("""grep -q 'A = 2' "a.py\"""")
    button(form, "Add the cell and run it").click()
    expect(lab.cell(1).locator(".cm-content")).to_contain_text("%%agents spawn -o fix --scope")
    expect(lab.cell(1).locator(".ja-where")).to_contain_text(
        re.compile("a.py, my docs.*check passed")
    )
    assert model.requests[0].opening.startswith("Edit a.py, costing $5 {each}")


def test_a_form_outlasts_a_change_of_project(lab, project, model, repo):
    board = lab.dashboard(project, tab=False)
    button(board, "New agent").click()
    board.get_by_label("Variable").fill("fix")
    with ja.Project(make_repo(repo / "inner", {"c.py": ""}), **model.settings) as other:
        lab.show(other.spawn("Say done").wait(60))
        expect(board.get_by_label("Project", exact=True)).to_have_value(other.engine.id)
    expect(board.get_by_label("Variable")).to_have_value("fix")


def test_a_notification_follows_its_requests(lab, project, model):
    model.on("Fetch", ONLINE)
    pair = ja.Group([project.spawn("Fetch the data", name=name) for name in ("one", "two")])
    toast = lab.page.locator(".Toastify__toast", has_text=project.engine.root.name)
    expect(toast).to_contain_text("2 requests need you")
    pair[0].cancel()
    expect(toast).to_contain_text("two needs you")
    lab.dashboard(project)
    expect(toast).to_have_count(0)
    expect(lab.show(ja.Group([pair[1], project.spawn("Fetch more")]))).to_contain_text("2 need you")


def test_notifications(lab, project, model):
    model.on("Fetch", ONLINE)
    fetcher = project.spawn("Fetch the data", name="fetcher")
    until(lambda: project.requests)
    project.engine.record.query("UPDATE instances SET created = created - 600")
    project.engine.record.append(fetcher.id, "note")
    toast = lab.page.locator(".Toastify__toast")
    button(toast.filter(has_text="fetcher needs you"), "Review").click()
    button(lab.page.locator("#jupyter-agents-sidebar"), "Approve").click()
    button(toast.filter(has_text="fetcher has ended"), "Open").click()
    expect(lab.page.get_by_role("group", name="instance fetcher")).to_contain_text("Fetched.")


def test_merges_spare_unsaved_edits_and_reload_open_documents(lab, project, model, repo):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("rate = 0.1")])
    commit(repo, {"n.ipynb": nbformat.writes(notebook)})
    command = "echo 'A = 2' > a.py; sed -i 's/rate = 0.1/rate = 0.2/' n.ipynb"
    model.on("Edit", [call("run_command", command=command), "Edited."])
    project.ask = "never"
    fix = project.spawn("Edit both", name="fix").wait(60)
    board = lab.dashboard(project, tab=False)
    lab.open(repo / "n.ipynb")
    lab.page.evaluate("opened.context.model.dirty = false")  # opening adds metadata
    editor = lab.open(repo / "a.py").locator(".cm-content")
    expect(editor).to_have_text("A = 1")
    editor.fill("A = 1  # mine")

    button(board, re.compile("fix")).click()
    button(board, "Merge").click()
    expect(board.get_by_role("alert")).to_contain_text(re.compile("unsaved edits to a.py"))
    with pytest.raises(ja.Refused, match="unsaved edits"):
        fix.merge()
    expect(editor).to_have_text("A = 1  # mine")

    lab.page.evaluate("opened.context.revert()")
    button(board, "Merge").click()
    expect(editor).to_have_text("A = 2")
    expect(lab.open(repo / "n.ipynb")).to_contain_text("rate = 0.2")
