import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from repos import git
from scripts import read_file, until, write_file

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call


def task(id, *depends_on, role="implement", **brief):
    return {"id": id, "role": role, "outcome": f"Do {id}.", "depends_on": [*depends_on], **brief}


def submit(*tasks):
    return call("submit_result", value={"tasks": [*tasks]})


def script(model, id, turns):
    """For one task alone: others' briefs may quote its outcome."""
    model.scripts = getattr(model, "scripts", {}) | {f"Do {id}.": turns}
    model.on("Do ", lambda r: model.scripts.get(r.opening.partition("\n")[0], "Done."))


def opened(model, id):
    return [request for request in model.requests if request.opening.startswith(f"Do {id}.")]


def message(to, text):
    return call("message_teammate", to=to, text=text)


def test_from_objective_to_one_merged_diff(project, model, repo):
    plan = task("a"), task("b", role="docs"), task("c", "a", "b", role="security")
    model.on(
        "Objective",
        [submit(task("a", "b"), task("b", "a")), submit(task("a", role="nope")), submit(*plan)],
    )
    script(model, "a", [write_file("a.py", "A = 2\n"), "A is two."])
    script(model, "b", [write_file("b.py", "B = 2\n")])
    script(model, "c", [read_file("a.py")])
    run = project.coordinate("Objective", check="grep -q 2 a.py && grep -q 2 b.py").wait()

    assert (run.status, run.check_passed) == ("needs_review", True)
    assert "cycle" in model.requests[1].last and "nope" in model.requests[2].last
    assert "A is two." in opened(model, "c")[0].opening and "A = 2" in opened(model, "c")[1].last
    tiers = {model: tier for tier, model in project.tiers.items()}
    assert [tiers[name] for name in run.df.model] == ["strong", "middle", "fast", "strong"]
    assert run.df.cost.sum() == pytest.approx(run.cost)
    assert run.plan.status.tolist() == ["done"] * 3 and "<svg" in run.plan._repr_html_()
    assert sorted(run.files.path) == ["a.py", "b.py"] and not git(repo, "status", "--porcelain")
    with pytest.raises(ja.Refused, match=r"run\.merge"):
        run.instances[0].merge()
    assert run.merge(paths=["a.py"]).files == ["a.py"] and run.status == "needs_review"
    rest = run.merge()
    assert run.status == "merged" and (repo / "b.py").read_text() == "B = 2\n"
    rest.undo()
    assert run.status == "needs_review" and (repo / "b.py").read_text() == "B = 1\n"


def test_a_plan_that_stays_invalid_fails_the_run(project, model):
    model.on("Objective", lambda request: submit(task("a"), task("b")))
    run = project.coordinate("Objective", max_agents=1).wait()
    assert run.status == "failed" and "max_agents" in run.error


def test_the_plan_can_be_edited_before_the_start(project, model):
    model.on("Objective", [submit(task("a"), task("b", "a"))])
    run = project.coordinate("Objective", start=False).wait()
    assert run.status == "planned" and len(run.instances) == 0
    run.plan.loc[1, "outcome"] = "Do edited."
    assert run.start().wait().status == "needs_review" and opened(model, "edited")
    assert run.start().status == "needs_review"


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ([task("a", "x")], "dependency"),
        ([task("a", "a")], "cycle"),
        ([task("a"), task("a")], "id"),
        ([task("a", isolation="shared", path_scope="docs")], "shared"),
        ([task("a", dependson=["b"])], "depends_on"),
        ([], "no tasks"),
    ],
)
def test_a_bad_plan_of_ones_own_is_refused_at_the_call(project, plan, words):
    with pytest.raises(ValueError, match=words):
        project.coordinate("Objective", plan=plan)


def test_links_must_name_tasks_of_the_plan(project):
    with pytest.raises(ValueError, match="names b"):
        project.coordinate("Objective", plan=[task("a")], links=[("a", "b")])


def test_a_task_starts_when_its_own_dependencies_finish(project, model):
    hold = threading.Event()
    script(model, "slow", [Turn("Ok.", hold=hold)])
    run = project.coordinate("Objective", plan=[task("slow"), task("a"), task("b", "a")])
    until(lambda: opened(model, "b"))
    hold.set()
    assert run.wait().status == "needs_review" and len(model.requests) == 3


def test_a_conflict_goes_to_an_instance_and_then_to_the_user(project, model, repo):
    hold = threading.Event()
    script(model, "a", [write_file("a.py", "A = 2\n")])
    script(model, "b", [write_file("a.py", "A = 3\n"), Turn("Ok.", hold=hold)])
    script(model, "c", [read_file("a.py")])
    run = project.coordinate("Objective", plan=[task("a"), task("b"), task("c", "b")])
    until(lambda: len(run.instances) and run.instances["a"].status == "done")
    hold.set()
    assert run.wait().status == "failed" and "conflict in a.py" in run.error
    (run.instances["b"].path / "a.py").write_text("A = 5\n")
    assert run.retry().wait().status == "needs_review"
    assert "A = 5" in opened(model, "c")[1].last
    run.merge()
    assert (repo / "a.py").read_text() == "A = 5\n"


def test_a_failing_combined_check_is_mended_by_a_follow_up(project, model):
    script(model, "a", [write_file("a.py", "A = 2\n"), "One.", write_file("ok", "")])
    run = project.coordinate("Objective", plan=[task("a")], check="ls ok").wait()
    assert (run.status, run.check_passed) == ("failed", False)
    run.instances["a"].send("Add ok")
    assert (run.wait().status, run.check_passed) == ("needs_review", True)
    assert sorted(run.merge().files) == ["a.py", "ok"]


def test_a_follow_up_stands_though_others_built_on_the_work_before_it(project, model, repo):
    script(model, "a", [write_file("a.py", "A = 2\n"), "One.", write_file("a.py", "A = 3\n")])
    script(model, "b", [write_file("b.py", "B = 2\n")])
    plan = [task("a"), task("b", "a")]
    run = project.coordinate("Objective", plan=plan, check="grep 3 a.py").wait()
    assert run.status == "failed"
    run.instances["a"].send("Make it 3")
    assert run.wait().status == "needs_review"
    assert run.merge().files == ["a.py", "b.py"] and (repo / "a.py").read_text() == "A = 3\n"


@pytest.mark.parametrize("look_first", [False, True])
def test_an_edit_by_hand_in_a_runs_instance_is_merged_with_the_run(
    project, model, repo, look_first
):
    script(model, "a", [write_file("a.py", "A = 2\n")])
    run = project.coordinate("Objective", plan=[task("a")]).wait()
    (run.instances[0].path / "b.py").write_text("B = 'mine'\n")
    if look_first:
        assert "mine" in run.instances[0].diff() and "mine" in run.diff()
    assert run.merge().files == ["a.py", "b.py"] and "mine" in (repo / "b.py").read_text()


def test_the_newest_of_a_dependency_wins_by_whichever_route(project, model):
    script(model, "a", [write_file("a.py", "A = 2\n"), "One.", write_file("a.py", "A = 3\n")])
    for id in "bc":
        script(model, id, [write_file(f"{id}.txt", id)])
    script(model, "d", [read_file("a.py"), lambda request: request.results[0]])
    a = project.spawn("Do a.")
    b = project.spawn("Do b.", after=a).wait()
    c = project.spawn("Do c.", after=a.send("Make it 3")).wait()
    assert "A = 3" in project.spawn("Do d.", after=b).wait().report
    script(model, "e", [write_file("c.txt", "e")])
    e = project.spawn("Do e.", after=c).wait()  # two changes of one file are shown combined
    for order in ([b, c, e], [c, e, b], [a, c, e, b]):
        diff = ja.Group(order).diff()
        assert ("+A = 3" in diff) == (a in order) and "A = 2" not in diff


def test_a_run_resumes_and_its_cell_reattaches(project, model, repo):
    hold, plan = threading.Event(), [task("a"), task("b", "a"), task("c", "b")]
    script(model, "a", [write_file("a.py", "A = 2\n")])
    script(model, "b", [write_file("b.py", "B = 2\n"), Turn("Ok.", hold=hold)])
    first = project.coordinate("Objective", plan=plan)
    until(lambda: len(opened(model, "b")) == 2)
    project.close()
    assert first.status == "interrupted"
    hold.set()
    for _ in range(3):
        with ja.Project(repo, ask="never", **model.settings) as again:
            run = again.coordinate("Objective", plan=plan).wait()
            assert run == first and sorted(run.merge().files) == ["a.py", "b.py"]
    assert len(opened(model, "a")) == 2


def test_resuming_leaves_a_cancelled_member_alone(project, model, repo):
    hold = threading.Event()
    model.on("Do ", [Turn("Ok.", hold=hold)])
    run = project.coordinate("Objective", plan=[task("a"), task("b")])
    until(lambda: model.active == 2)
    run.instances["a"].cancel()
    project.close()
    hold.set()
    with ja.Project(repo, resume=True, **model.settings):
        assert run.wait().df.status.tolist() == ["cancelled", "done"]


def test_cancelling_a_run_cancels_its_team(project, model):
    script(model, "a", [Turn("Never.", hold=threading.Event())])
    run = project.coordinate("Objective", plan=[task("a"), task("b", "a")])
    until(lambda: model.active)
    run.cancel()
    assert [run.status, *run.df.status] == ["cancelled"] * 3


def test_a_message_wakes_the_coordinator(project, model):
    hold = threading.Event()
    model.on("Objective", [submit(task("a"), task("b", "a")), "Planned.", message("a", "Use tabs")])
    asks = Turn("", message("coordinator", "Tabs?"), message("b", "Psst"))
    script(model, "a", [asks, Turn("", read_file("a.py"), hold=hold)])
    run = project.coordinate("Objective")
    until(lambda: len(run.messages) == 3)
    hold.set()
    assert run.wait().status == "needs_review"
    assert run.messages[["sender", "to", "refused"]].values.tolist() == [
        ["a", "coordinator", False], ["a", "b", True], ["coordinator", "a", False],
    ]  # fmt: skip
    said = str(opened(model, "a")[-1].body["messages"])
    assert "You can reach: coordinator" in said and said.count("Use tabs") == 1
    assert "another agent" in said


def test_a_hand_made_team_is_linked_and_bounded(project, model):
    hold, ready = threading.Event(), threading.Event()
    team = project.team("pair", links=[("talker", "listener")])
    model.on("Listen", [Turn("", message("talker", "Hi"), hold=hold)])
    model.on(
        "Talk", [Turn("", *[message("listener", f"Note {n}.") for n in range(12)], hold=ready)]
    )
    listener = project.spawn("Listen", name="listener", team=team, read_only=True)
    talker = project.spawn("Talk", name="talker", team="pair", read_only=True)
    ready.set()
    talker.wait()
    hold.set()
    assert team.wait().messages.refused.tolist() == [False] * 10 + [True] * 3
    assert model.requests[-1].last.count("Note ") == 10
    assert project.instances.where(team="pair", status="done") == [listener, talker]


graphs = st.lists(st.tuples(st.sets(st.integers(0, 5)), st.booleans()), min_size=2, max_size=6)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(graphs, st.integers(1, 3))
def test_order_limits_and_isolation_hold_on_random_graphs(project, model, repo, graph, limit):
    needs = {f"t{n}": {f"t{d}" for d in deps if d < n} for n, (deps, _) in enumerate(graph)}
    failing = {f"t{n}" for n, (_, fails) in enumerate(graph) if fails}
    ancestors = {}
    for id, direct in needs.items():
        ancestors[id] = direct.union(*(ancestors[other] for other in direct))
        last = Turn("No.", stop_reason="refusal") if id in failing else "Ok."
        script(model, id, [call("list_files"), write_file(f"{id}.txt", id), last])
    plan = [task(id, *sorted(direct)) for id, direct in reversed(needs.items())]
    run = project.coordinate("Objective", plan=plan, max_parallel=limit, fresh=True).wait()

    rows = run.instances.df.set_index("name")
    for id in needs:
        expected = "blocked" if ancestors[id] & failing else "failed" if id in failing else "done"
        assert rows.status[id] == expected
    ran = rows.dropna(subset="started")
    ended = ran.started + ran.duration
    for id, began in ran.started.items():
        assert all(ended[other] <= began for other in needs[id])
        assert ((ran.started <= began) & (ended > began)).sum() <= limit
    while run.status == "failed":
        run.retry().wait()
    for id in needs:
        listing = opened(model, id)[-1].results[0]
        assert {other for other in needs if f"{other}.txt" in listing} == ancestors[id]
    assert set(run.files.path) == {f"{id}.txt" for id in needs}
    assert not git(repo, "status", "--porcelain")
