import re
import threading

import pytest
from repos import commit, git, write
from scripts import read_file, run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call

AWAIT = call("await_agent_instance", ids=[])


def spawn(outcome, **brief):
    return call("spawn_agent_instance", outcome=outcome, **brief)


def on(tool, nth=0, **arguments):
    """A call of one of the lead's tools on the n-th instance that it started."""

    def turn(request):
        ids = list(dict.fromkeys(re.findall(r"^id: (\w+)", "\n".join(request.results), re.M)))
        return call(f"{tool}_agent_instance", id=ids[nth], **arguments)

    return turn


def lead_heard(model):
    return [request for request in model.requests if request.opening.startswith("Lead")][-1].results


def test_a_lead_plans_delegates_and_merges(project, model, repo):
    commit(repo, {"AGENTS.md": "House rule."})
    project.helper_model = "fast"
    steps = [{"id": "s1", "text": "Raise A"}, {"id": "s2", "text": "Study B"}]
    both = (
        spawn("Edit A", step_id="s1", check="true"),
        spawn("Read B", step_id="s2", role="explore"),
    )
    model.on(
        "Lead", [call("update_plan", steps=steps), Turn("", *both), AWAIT, on("merge"), "All done."]
    )
    model.on("Edit A", [write_file("a.py", "A = 2\n"), "Edited."])
    model.on("Read B", [run_command("exit 3"), "x" * 30_000])
    task = project.task("Lead the secret plan").wait()

    assert (task.status, task.report) == ("done", "All done.")
    assert task.df[["name", "status"]].values.tolist() == [
        ["Raise A", "merged"],
        ["Study B", "done"],
    ]
    assert task.plan.instances.tolist() == [[one.id] for one in task.instances]
    assert set(task.df.model) == {project.tiers["fast"]} and task.cost > task.instances.cost
    assert (repo / "a.py").read_text() == "A = 2\n"
    outcomes = lead_heard(model)[3]
    for words in (
        "files written: a.py",
        "check_passed: True",
        "check_passed: None",
        "exit code 3",
        "Cut at",
    ):
        assert words in outcomes
    for request in model.requests:
        assert "House rule." in str(request.body["system"])
        if not request.opening.startswith("Lead"):
            assert "secret plan" not in str(request.body)
            assert not [name for name in request.tools if "agent_instance" in name]
    with pytest.raises(ja.Refused, match=r"task\.send"):
        task.instances[0].send("Psst")


def test_limits_refuse_and_a_full_project_only_queues(project, model):
    project.max_parallel = 1
    three = Turn("", spawn("One"), spawn("Two"), spawn("Three"))
    model.on("Lead", [three, AWAIT, Turn("", spawn("Four"), spawn("Five")), AWAIT])
    for name in ("One", "Two"):
        model.on(name, [Turn("Ok.", delay=0.2)])
    task = project.task("Lead", max_parallel=2, max_instances=3).wait()
    heard = lead_heard(model)
    assert "max_parallel" in heard[2] and "the most that it may" in heard[5]
    assert task.df.status.tolist() == ["done"] * 3


def test_a_read_only_task_starts_only_readers(project, model, repo):
    model.on("Lead", [spawn("Edit", read_only=False), write_file("b.py", "x"), AWAIT])
    model.on("Edit", [write_file("a.py", "x")])
    assert project.task("Lead", read_only=True).wait().files.empty
    assert not git(repo, "status", "--porcelain")


def test_a_lead_that_ends_early_is_reminded(project, model):
    model.on("Lead", [spawn("Slow"), "Too early.", "Still early.", "Final."])
    model.on("Slow", [Turn("Slow report.", delay=0.3)])
    task = project.task("Lead").wait()
    assert task.report == "Final." and "Slow report." in model.requests[-1].last
    assert any("have not heard" in request.last for request in model.requests)


def test_cancelling_a_task_cancels_its_instances(project, model):
    model.on("Lead", [spawn("Slow"), AWAIT])
    model.on("Slow", [Turn("Never.", hold=threading.Event())])
    task = project.task("Lead")
    until(lambda: any(request.opening.startswith("Slow") for request in model.requests))
    task.cancel()
    assert [task.status, *task.df.status] == ["cancelled"] * 2


def test_an_instruction_reaches_a_lead_that_is_waiting(project, model):
    model.on("Lead", [spawn("Slow"), AWAIT, on("cancel"), "Stopped it."])
    model.on("Slow", [Turn("Never.", hold=threading.Event())])
    task = project.task("Lead")
    until(lambda: "Waiting on 1 instance" in repr(task))
    assert task.send("Stop that").wait().report == "Stopped it."


def test_edits_merges_and_model_written_checks_ask(project, model, repo):
    project.apply({"ask": "risky", "sandbox": False})
    model.on(
        "Lead", [write_file("b.py", "B = 2\n"), spawn("Edit", check="true"), AWAIT, on("merge")]
    )
    model.on("Edit", [write_file("a.py", "A = 2\n")])
    task, asked = project.task("Lead"), []
    while task.status != "done":
        try:
            task.wait()
        except ja.NeedsYou as needs:
            assert task.status == "needs_you"
            asked.append(needs.requests[0].summary)
            task.requests[0].approve()
    assert [summary.split()[0].rstrip(":") for summary in asked] == [
        "write_file",
        "run_command",
        "merge_agent_instance",
    ]
    assert "+A = 2" in asked[2]


def test_a_conflict_tells_the_lead_what_to_do(project, model, repo):
    again = on("message", 1, text="Redo it")
    both = Turn("", spawn("One"), spawn("Two"))
    model.on("Lead", [both, AWAIT, on("merge"), on("merge", 1), again, AWAIT, on("merge", 1)])
    model.on("One", [write_file("a.py", "A = 2\n")])
    model.on("Two", [write_file("a.py", "A = 3\n"), "Ok.", write_file("a.py", "A = 5\n")])
    project.task("Lead").wait()
    assert "message_agent_instance" in lead_heard(model)[4]
    assert (repo / "a.py").read_text() == "A = 5\n"


def test_rewind_takes_back_one_turn_at_a_time(project, model, repo):
    first_turn = [write_file("b.py", "B = 2\n"), "One."]
    second_turn = [write_file("new.py", "1"), spawn("Edit"), AWAIT, on("merge"), read_file("a.py")]
    model.on("Lead", [*first_turn, *second_turn, write_file("a.py", "A = 9\n"), "Two."])
    model.on("Edit", [write_file("a.py", "A = 2\n")])
    task = project.task("Lead").wait().send("More").wait()
    assert "+A = 9" in str(task.diff()) and set(task.files.path) == {"a.py", "b.py", "new.py"}

    write(repo, {"new.py": "mine"})
    with pytest.raises(ja.Refused, match=r"new\.py"):
        task.rewind()
    assert (repo / "a.py").read_text() == "A = 9\n"
    write(repo, {"new.py": "1"})
    assert sorted(task.rewind()) == ["a.py", "new.py"]
    assert git(repo, "status", "--porcelain") == "M b.py" and task.instances[0].status == "done"
    assert task.rewind() == ["b.py"] and not git(repo, "status", "--porcelain")
    with pytest.raises(ja.Refused):
        task.rewind()


def test_a_resumed_task_brings_its_instances_back(project, model, repo):
    hold = threading.Event()
    model.on("Lead", [Turn("", spawn("Kept"), spawn("Lost")), AWAIT, "Final."])
    for name in ("Kept", "Lost"):
        model.on(name, [write_file(name, "1"), Turn("Ok.", hold=hold)])
    task = project.task("Lead")
    until(
        lambda: sum(r.turn == 1 and not r.opening.startswith("Lead") for r in model.requests) == 2
    )
    project.close()
    kept, lost = task.instances
    git(repo, "update-ref", "-d", f"refs/heads/{lost.branch}")
    hold.set()
    with ja.Project(repo, ask="never", resume=True, **model.settings) as again:
        assert again[task.id].wait().status == "done"
        assert (kept.status, lost.status, len(task.instances)) == ("done", "interrupted", 2)
    told = str(model.requests[-1].body["messages"])
    assert f"{kept.id}: came back" in told and f"{lost.id}: stays stopped" in told


def test_rerunning_a_task_that_merged_pays_nothing(project, model, repo):
    model.on(
        "Lead", [run_command("true"), write_file("b.py", "2"), spawn("Edit"), AWAIT, on("merge")]
    )
    model.on("Edit", [write_file("a.py", "A = 2\n")])
    first = project.task("Lead").wait()
    project.close()
    with ja.Project(repo, ask="never", **model.settings) as again:
        assert again.task("Lead") == first
    first.instances[0].undo()
    with ja.Project(repo, ask="never", **model.settings) as again:
        assert again.task("Lead") != first


def test_a_failed_lead_stops_its_instances_until_it_is_retried(project, model):
    hold = threading.Event()
    model.on("Lead", [spawn("Slow"), Turn("", AWAIT, faults=[400])])
    model.on("Slow", [Turn("Ok.", hold=hold)])
    task = project.task("Lead").wait()
    assert [task.status, *task.df.status] == ["failed", "interrupted"]
    hold.set()
    assert [task.retry().wait().status, *task.df.status] == ["done", "done"]


def test_a_plan_in_other_words_keeps_its_steps(project, model):
    steps = [
        "One",
        {"id": "b", "title": "Two", "status": "in_progress"},
        {"status": "completed", "description": "Three"},
    ]
    wrong = [{"id": "x"}], [{"text": "Four", "status": "soon"}]
    model.on("Lead", [call("update_plan", steps=plan) for plan in (steps, *wrong)])
    assert project.task("Lead").wait().plan[["id", "text", "status"]].values.tolist() == [
        ["1", "One", "pending"],
        ["b", "Two", "doing"],
        ["3", "Three", "done"],
    ]
    _, no_text, no_status = lead_heard(model)
    assert "Step x has no text" in no_text and "pending, doing, done" in no_status


def test_a_null_argument_is_one_left_out(project, model):
    brief = {"role": None, "check": None, "path_scope": None, "sub_tasks": "Look first"}
    model.on("Lead", [spawn("Read B", **brief), call("await_agent_instance", ids=None)])
    assert project.task("Lead").wait().df.status.tolist() == ["done"]
    assert any("Look first" in request.opening for request in model.requests)
