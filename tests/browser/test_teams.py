"""The task's card and the run's board."""

import re
import threading

from lab import button, opening, tab
from playwright.sync_api import expect
from repos import git

from jupyter_agents.testing import Turn, call


def test_a_task_through_a_restart(lab, repo, model, serious_findings):
    steps = [{"id": "a", "text": "Raise A", "status": "doing"}, {"id": "b", "text": "Study B"}]
    starts = [
        call("update_plan", steps=steps),
        call("spawn_agent_instance", outcome="Set A in a.py", step_id="a"),
        call("spawn_agent_instance", outcome="Sleep on b.py", step_id="b"),
    ]

    def lead(request):
        if request.turn == 0:
            return Turn("Two parts.", *starts)
        if "B is fine." not in "".join(request.results):
            return call("await_agent_instance")
        return "Thanks." if "Well done" in request.last else "Both are done."

    model.on("Lead", lead)
    model.on("Set A", [call("run_command", command="echo 'A = 2' > a.py", network=True), "Set."])
    model.on("Sleep on", [call("run_command", command="sleep 600"), "B is fine."])
    cells = opening(model, allow=["run_command(sleep *)"]), "%%agents task\nLead the work"
    lab.notebook(repo / "work.ipynb", *cells)
    lab.command("notebook:run-all-cells")
    card = lab.cell(1)
    expect(card.get_by_role("status").first).to_have_text("Needs you")
    expect(card).to_contain_text("2 instances · 2 active")
    button(card, "Approve").click()
    expect(card).to_contain_text("2 instances · 1 active")
    expect(card).to_contain_text("Waiting on 1 instance")

    card.locator(".ja-plan li", has_text="Study B").get_by_role("button").click()
    member = card.get_by_role("group", name="instance Study B")
    expect(member).to_contain_text("run_command sleep 600")
    expect(member).to_contain_text("only from its task")
    expect(member.locator(".ja-actions button")).to_have_text(["Stop"])
    assert not serious_findings()

    lab.page.evaluate("opened.sessionContext.restartKernel()")
    expect(card.get_by_role("status").first).to_have_text("Interrupted")
    button(card, "Continue").click()
    expect(card.get_by_role("alert")).to_contain_text("none has this project open")
    expect(lab.run(cells[0] + "\nprint('open', 'again')")).to_contain_text("open again")
    button(card, "Continue").click()
    expect(card).to_contain_text("Both are done.")
    expect(member).to_contain_text("Outcome unknown.")
    card.get_by_label("Add an instruction").fill("Well done")
    button(card, "Send").click()
    expect(card).to_contain_text("Thanks.")


def test_a_run_from_plan_to_merge(lab, project, model, repo, serious_findings):
    needs = {"survey": [], "a": ["survey"], "b": ["survey"], "docs": ["a"], "review": ["a", "b"]}
    roles = {"survey": "explore", "review": "review"}
    tasks = [
        {"id": id, "role": roles.get(id, "implement"), "outcome": f"Part <{id}>", "depends_on": on}
        for id, on in needs.items()
    ]
    held = threading.Event()

    def work(request):
        if "submit_result" in request.tools:
            return [call("submit_result", value={"tasks": tasks})]
        if "write_file" not in request.tools:
            return "Fine."
        id = re.search("Part <(.*?)>", request.opening)[1]
        edit = Turn("", call("write_file", path=f"{id}.py", content="PORTED = 1\n"), hold=held)
        return [edit, call("message_teammate", to="nobody", text=f"Ported {id}."), "Ported."]

    model.on("", work)
    run = project.coordinate("Port it all", start=False)
    board = lab.show(run)
    graph = board.get_by_role("img", name="The plan as a graph")
    expect(graph.locator("g")).to_have_count(5)
    button(board, "Start").click()
    expect(graph.locator("g", has_text="Part <survey>")).to_contain_text("done")
    expect(graph.locator("g", has_text="Part <a>")).to_contain_text("running")
    graph.locator("g", has_text="Part <a>").click()
    expect(board.get_by_role("group", name="instance a")).to_be_visible()
    assert not serious_findings()
    button(board, re.compile("Close")).click()
    held.set()

    expect(board.get_by_role("status").first).to_have_text("Needs review")
    tab(board, "Messages").click()
    expect(board).to_contain_text(re.compile("a → nobody.*Refused.*Ported a."))
    tab(board, "Cost").click()
    expect(board.get_by_role("row", name="explore")).to_contain_text("claude-haiku")
    tab(board, "Changes").click()
    expect(board).to_contain_text("3 files changed")
    button(board, "Merge").click()
    expect(board).to_contain_text("Merged 3 files")
    assert git(repo, "show", "--name-only", "--format=").split() == ["a.py", "b.py", "docs.py"]
