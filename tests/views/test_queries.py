"""What views read, and the widget's traits."""

import json
import threading

import pytest
from lab import until

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call
from jupyter_agents.views import queries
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
