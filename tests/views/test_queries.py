"""What views read, and the widget's traits."""

import json
import threading

import pytest
from scripts import until

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call
from jupyter_agents.views import queries, transcript
from jupyter_agents.views.sections import Board


def read_group(group, **options):
    record = group.project.engine.record
    return queries.Group(queries.Group.key_for(record, group.ids), **options).read(record)


def test_a_long_group_shows_counts_and_its_failures_first(project, model):
    model.on("part 30 ", Turn("No.", stop_reason="refusal"))
    group = project.map("Read part {n} now", [{"n": n} for n in range(40)], read_only=True).wait()
    data = read_group(group)
    assert data["counts"] == {"done": 39, "failed": 1}
    assert [row["name"] for row in data["rows"][:3]] == ["… 30 now", "… 0 now", "… 1 now"]
    assert data["cost"] == pytest.approx(group.cost)
    assert len(json.dumps(data)) < 10_000
    assert len(read_group(group, limit=20, status="done")["rows"]) == 20


def test_one_outcome_that_opens_another_keeps_its_words(project):
    pair = ja.Group([project.spawn("Read a.py"), project.spawn("Read a.py twice")]).wait()
    assert [row["name"] for row in read_group(pair)["rows"]] == ["Read a.py", "Read a.py twice"]


def test_instances_that_a_lead_starts_together_are_one_wave(project, model):
    def start(what):
        return call("spawn_agent_instance", outcome=f"Study the {what}", read_only=True)

    waiting = call("await_agent_instance")
    model.on("Lead", [Turn("", start("UI"), start("store")), start("tests"), waiting])
    task = project.task("Lead on").wait()
    children = queries.Agent(task.id).read(project.engine.record)["children"]
    waves = [(child["name"], child["wave"]) for child in children]
    assert waves == [("… UI", 1), ("… store", 1), ("… tests", 2)]


@pytest.mark.parametrize(
    "filters",
    [
        {"status": ["failed"]},
        {"status": ["failed", "done"], "role": ["explore"]},
        {"role": ["review"]},
        {"team": ["pair"], "pr": ["none"]},
    ],
)
def test_the_board_filters_as_where_does(project, model, filters):
    model.on("Refuse", Turn("No.", stop_reason="refusal"))
    pair = project.team("pair")
    project.spawn("Refuse it", role="explore")
    project.spawn("Look", role="explore", team=pair)
    project.spawn("Judge", role="review", team=pair)
    project.spawn("Idle")
    expected = project.instances.wait().where(**filters)
    sections = Board(filters=filters).read(project.engine.record)["sections"]
    shown = {row["id"] for section in sections.values() for row in section["rows"]}
    assert shown == set(expected.ids)
    assert 0 < len(shown) < 4


def test_an_observer_of_a_widget_may_merge(project, model, repo):
    held = threading.Event()
    edit = Turn("", call("write_file", path="a.py", content="A = 2\n"), hold=held)
    model.on("Edit", [edit, "Edited."])
    fix = project.spawn("Edit a.py")
    widget = fix.widget
    widget.observe(lambda change: change.new == "done" and fix.merge(), "status")
    held.set()
    until(lambda: widget.status == "merged")
    assert (widget.report, widget.cost) == ("Edited.", fix.cost)
    assert (repo / "a.py").read_text() == "A = 2\n"

    until(lambda: widget._answers)
    fix.delete()
    until(lambda: "not in the record" in str(widget._answers))
    widget.close()


def test_a_card_has_the_oldest_requests_of_its_own_agents(project, model):
    project.max_parallel = None
    model.on("Ask", lambda request: call("ask_user", question=request.opening.split("\n")[0]))
    helper = call("spawn_agent_instance", outcome="Ask for the task", read_only=True)
    model.on("Lead", [helper, call("await_agent_instance")])
    group, task = project.map("Ask {}", range(25), read_only=True), project.task("Lead on")
    until(lambda: len(project.requests) == 26)
    group.requests[0].answer("This.")
    until(lambda: len(project.requests) == 26)

    data = read_group(group)
    assert data["waiting"] == 25
    assert [ask["id"] for ask in data["requests"]] == [ask.id for ask in group.requests[:20]]
    record = project.engine.record
    assert [a["summary"] for a in queries.Agent(task.id).read(record)["requests"]] == [
        "Ask for the task"
    ]
    assert Board().read(record)["waiting"] == 26
    assert Board(search="nothing").read(record)["waiting"] == 0


def test_the_board_is_searched_by_outcome_report_and_path_in_any_case(project, model):
    model.on("Write", [call("write_file", path="Größe.txt", content="1"), "It is ÉTÉ."])
    writer, reader = project.spawn("Write it"), project.spawn("Read it", role="explore")
    project.instances.wait()

    def found(search, **filters):
        sections = Board(search=search, filters=filters).read(project.engine.record)["sections"]
        return {row["id"] for section in sections.values() for row in section["rows"]}

    assert found("GRÖSSE été write") == {writer.id}
    assert found("it") == {writer.id, reader.id}
    assert found("it", role=["explore"]) == {reader.id}
    assert found("été read") == found("added") == set()


def test_a_card_has_the_latest_figures_in_order(project):
    id, record = project.spawn("Draw", read_only=True).wait().id, project.engine.record
    for n in range(20):
        outputs = [{"data": {"image/png": f"{n}a"}}, {"data": {"image/jpeg": f"{n}b"}}]
        record.append(id, "result", {"content": "", "display": {"outputs": outputs[: 1 + n % 2]}})
    for _ in range(20):
        record.append(id, "result", {"content": 'A notebook with "image/png": "text" in it'})
    shown = [url.partition(",")[2] for url in transcript.figures(record, id)]
    assert (len(shown), shown[0], shown[-3:]) == (12, "12a", ["18a", "19a", "19b"])
