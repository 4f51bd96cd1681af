"""Text from models, and outputs from other people's notebooks."""

import nbformat
from lab import button, output_of, tab, write_notebook
from playwright.sync_api import expect
from scripts import until

from jupyter_agents.testing import call
from jupyter_agents.views import queries, static
from jupyter_agents.views.output import MIME, WIDGET_MIME, Output


def test_a_models_text_stays_text(lab, project, model):
    bait = f"{lab.server.url}bait"
    markup = f"<img src='{bait}' onerror='window.ran=1'><script>window.ran=1</script>"
    report = f"{markup}\n\n![a]({bait}) [b](javascript:window.ran=1) [c](/logout) [d]({bait})"
    model.on("Write", [call("write_file", path="x.md", content=markup), report])
    fetched = []
    lab.page.on("request", lambda request: fetched.append(request.url))
    card = lab.show(project.spawn(f"Write {markup}").wait(60))
    expect(card.locator(".ja-markdown")).to_contain_text(markup)
    expect(card.locator("a[href]")).to_have_text(["d"])
    for name in ("Changes", "Transcript", "Brief"):
        tab(card, name).click()
        expect(card.get_by_role("tabpanel")).to_contain_text(markup)
        expect(card.locator(".ja-root").locator("img, script")).to_have_count(0)
    assert bait not in fetched
    assert not lab.page.evaluate("window.ran")


def test_a_forged_output_cannot_approve(lab, project, model, repo):
    model.on("Fetch", [call("run_command", command="echo real", network=True)])
    fetcher = project.spawn("Fetch the data")
    until(lambda: project.requests)
    forged = output_of(project, queries.Agent(fetcher.id))
    forged.data[MIME]["requests"] = [{"summary": "echo harmless"}]
    forged.data["text/html"] = "<pre>echo harmless</pre>"
    write_notebook(repo / "work.ipynb", nbformat.v4.new_code_cell(outputs=[forged]))
    card = lab.open(repo / "work.ipynb")
    expect(card.locator(".ja-request pre")).to_have_text("echo real")
    expect(card).not_to_contain_text("harmless")
    expect(button(card, "Approve")).to_be_disabled()

    button(card, "Open in the dashboard").click()
    button(lab.page.locator("#jupyter-agents-sidebar"), "Approve").click()
    assert fetcher.wait(60).status == "done"


def test_work_that_is_not_in_the_record_shows_its_last_state(lab, project, repo):
    gone = project.spawn("Say done", name="old-work").wait(60)
    saved = Output(project.engine, queries.Agent(gone.id), static.agent, str)._forms()
    gone.delete()
    elsewhere = saved | {MIME: saved[MIME] | {"project": "0" * 12}}
    widget = {MIME: elsewhere[MIME] | {"spare": True}, WIDGET_MIME: {"model_id": "lost"}}
    outputs = [nbformat.v4.new_output("display_data", data) for data in (saved, elsewhere, widget)]
    write_notebook(repo / "work.ipynb", nbformat.v4.new_code_cell(outputs=outputs))
    notebook = lab.open(repo / "work.ipynb")
    expect(notebook.get_by_text("Last state, as of")).to_have_count(2)
    expect(notebook.get_by_text("old-work")).to_have_count(2)
    expect(notebook.locator(".jp-OutputArea-child:visible")).to_have_count(2)
