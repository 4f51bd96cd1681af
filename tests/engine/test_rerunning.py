"""Opening the project again stands for running the script again."""

import os
import threading

import pytest
from repos import commit, git, write
from scripts import read_file, run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.engine.reruns.replay import Origin
from jupyter_agents.testing import Turn, call


@pytest.fixture
def run(repo, model):
    def run(script):
        with ja.Project(repo, ask="never", **model.settings) as project:
            return script(project)

    return run


SEARCH = call("search_files", pattern="A", glob="*.py")
CASES = [
    (read_file("a.py"), {"a.py": "A = 2\n"}, False),
    (read_file("a.py"), {"a.py": "A = 1\n"}, True),
    (read_file("a.py"), {"b.py": "B = 2\n"}, True),
    (read_file("new.py"), {"new.py": ""}, False),
    (read_file("data/x.csv"), {"data/x.csv": "2"}, False),
    (SEARCH, {"new.py": "A"}, False),
    (SEARCH, {"docs/notes.md": "A"}, True),
    (call("list_files"), {"a.py": "A = 2\n"}, True),
    (call("list_files", path="docs"), {"docs/more.md": ""}, False),
    (run_command("true"), {"docs/notes.md": "x"}, False),
    (run_command("true"), {"data/x.csv": "22"}, False),
    (run_command("true"), {"a.py": "A = 1\n", "__pycache__/a.pyc": "x"}, True),
]


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize(("step", "edit", "reused"), CASES)
def test_an_answer_is_reused_only_while_it_holds(run, repo, model, step, edit, reused, read_only):
    commit(repo, {".gitignore": "data/\n"})
    write(repo, {"data/x.csv": "1"})
    model.on("Job", [step])
    first = run(lambda p: p.spawn("Job", read_only=read_only).wait())
    write(repo, edit)
    assert (run(lambda p: p.spawn("Job", read_only=read_only).wait()) == first) == reused


def test_run_all_pays_for_nothing_and_repeats_no_merge(run, repo, model):
    model.on("Set", lambda r: [run_command("true"), write_file(r.opening.split()[1], "2\n")])

    def notebook(project):
        jobs = [project.spawn(f"Set {path}") for path in ("a.py", "b.py", "c.py", "c.py")]
        ja.Group(jobs).wait()
        jobs[0].send("Again").send("Again").wait()
        return jobs, jobs[0].merge().commit, jobs[1].merge().commit

    first = run(notebook)
    assert len(set(first[0])) == 4
    paid, head = len(model.requests), git(repo, "rev-parse", "HEAD")
    assert run(notebook) == first
    assert (len(model.requests), git(repo, "rev-parse", "HEAD")) == (paid, head)


def test_what_starts_anew(run, repo, model):
    model.on("Job", [write_file("a.py", "A = 2\n")])
    model.on("Bad", [Turn("No", stop_reason="refusal")])
    seen = [run(lambda p: p.spawn("Job").wait())]
    assert run(lambda p: p.spawn("Job", name="renamed", spend_limit=3)) == seen[0]
    for script in (
        lambda p: p.spawn("Job", fresh=True).wait().discard(),
        lambda p: p.spawn("Job").wait(),
        lambda p: p.spawn("Job", model="fast").wait(),
        lambda p: p.spawn("Bad").wait(),
        lambda p: p.spawn("Bad").wait(),
    ):
        seen.append(run(script))
    seen[2].merge()
    git(repo, "reset", "--hard", "HEAD~")
    seen.append(run(lambda p: p.spawn("Job").wait()))
    assert len(set(seen)) == len(seen)


def test_a_changed_function_or_instructions_make_an_answer_stale(run, repo):
    def spawn_with(body):
        space = {"RATE": body, "__name__": "__main__"}
        exec("def rate() -> int:\n    '''The rate.'''\n    return RATE", space)
        return run(lambda p: p.spawn("Job", read_only=True, tools=[space["rate"]]).wait())

    first = spawn_with(1)
    assert spawn_with(1) == first and spawn_with(2) != first
    write(repo, {"AGENTS.md": "Answer in French."})
    assert spawn_with(1) != first


def test_adding_rows_pays_only_for_the_new_ones(run, model):
    run(lambda p: p.map("Row {}", range(3), read_only=True).wait())
    assert len(run(lambda p: p.map("Row {}", range(5), read_only=True).wait())) == 5
    assert len(model.requests) == 5


def test_an_interrupted_instance_is_resumed(run, model):
    hold = threading.Event()
    model.on("Job", [write_file("a.py", "A = 2\n"), Turn("Ok.", hold=hold)])
    first = run(lambda p: (p.spawn("Job"), until(lambda: len(model.requests) == 2))[0])
    assert first.status == "interrupted"
    hold.set()
    again = run(lambda p: p.spawn("Job").wait())
    assert again == first and again.status == "done" and again.files.path.tolist() == ["a.py"]


def test_a_large_file_counts_by_size_and_time(run, repo, model, monkeypatch):
    monkeypatch.setattr("jupyter_agents.workspace.survey.MAX_HASHED_BYTES", 100)
    write(repo, {"big.bin": "x" * 1000})
    model.on("Job", [run_command("true")])
    first = run(lambda p: p.spawn("Job", read_only=True).wait())
    assert run(lambda p: p.spawn("Job", read_only=True).wait()) == first
    os.utime(repo / "big.bin", (1, 1))
    assert run(lambda p: p.spawn("Job", read_only=True).wait()) != first


def append(path, word):
    return run_command(f"echo {word} >> {path}")


@pytest.mark.parametrize("ending", ["Tried it.", Turn("No.", stop_reason="refusal")])
def test_a_replayed_merge_does_not_bring_in_a_later_follow_up(run, repo, model, ending):
    model.on("Job", [append("a.py", "fix"), "Fixed.", append("b.py", "experiment"), ending])

    def notebook(project):
        job = project.spawn("Job").wait()
        merged = job.merge()
        return job.send("Try an experiment").wait(), merged.commit

    assert run(notebook) == run(notebook)
    assert (repo / "a.py").read_text().count("fix") == 1
    assert "experiment" not in (repo / "b.py").read_text()


def test_replayed_partial_merges_return_their_results(run, model):
    model.on("Job", [append("a.py", "x"), append("b.py", "y")])

    def notebook(project):
        job = project.spawn("Job").wait()
        return job.merge(paths="a.py").commit, job.merge().commit, job.resolve().retry().status

    assert run(notebook) == run(notebook)


def test_edits_in_the_project_folder_are_not_made_again(run, repo, model):
    def edit(request):
        return call("edit_file", path="a.py", old="A = 1", new=f"A = 1 {request.opening[:5]}")

    model.on("Add", [edit])

    def notebook(project):
        shared = project.spawn("Add s", isolation="shared", path_scope="a.py").wait()
        return shared, project.task("Add t").wait(), project.task("Add u").wait()

    first = run(notebook)
    assert run(notebook) == first and (repo / "a.py").read_text() == "A = 1 Add u Add t Add s\n"
    git(repo, "checkout", "a.py")
    assert run(notebook)[0] != first[0]


def test_merging_a_fix_does_not_make_its_audit_stale(run, model):
    model.on("Audit", [read_file("a.py")])
    model.on("Mend", [append("a.py", "fix")])

    def audit(project):
        return project.spawn("Audit", read_only=True).wait()

    first = run(audit)
    run(lambda p: p.spawn("Mend", after=first.id).wait().merge())
    assert run(audit) == first


def test_a_call_that_follows_a_merge_sees_the_merged_code(run, model):
    model.on("Read", [read_file("a.py")])
    model.on("Mend", [write_file("a.py", "A = 2\n")])

    def notebook(project, merge):
        fix = project.spawn("Mend").wait()
        if merge:
            fix.merge()
        return project.spawn("Read", read_only=True).wait()

    assert run(lambda p: notebook(p, False)) != run(lambda p: notebook(p, True))


def test_more_work_by_a_dependency_makes_an_answer_stale(run):
    def notebook(project):
        return (first := project.spawn("One")), project.spawn("Two", after=first).wait()

    one, two = run(notebook)
    run(lambda p: p[one.id].send("More").wait())
    assert run(notebook)[1] != two


def test_a_message_that_is_changed_and_changed_back_is_sent(run, model):
    for colour in ("red", "red", "red", "blue", "red"):
        run(lambda p, colour=colour: p.spawn("Job", read_only=True).wait().send(colour).wait())
    assert [request.last for request in model.requests[1:]] == ["red", "blue", "red"]


def test_restored_work_is_not_an_answer(run, model):
    model.on("Job", [write_file("a.py", "2"), Turn("Never.", hold=threading.Event())])

    def stopped(project):
        job = project.spawn("Job")
        until(lambda: len(model.requests) == 2)
        job.cancel()
        assert project.spawn("Next", after=job.restore()).wait().status == "blocked"
        return job

    assert run(stopped) != run(lambda p: p.spawn("Job"))


def test_a_rerun_takes_the_new_spend_limit(run):
    def paused(project):
        with pytest.raises(ja.NeedsYou):
            (job := project.spawn("Job", spend_limit=0.0001)).wait()
        return job

    first = run(paused)
    assert run(lambda p: p.spawn("Job", spend_limit=5).wait()) == first and first.status == "done"


def test_a_large_map_run_twice_in_a_row_is_one_map(project, model, monkeypatch):
    model.on("Row", [Turn("Never.", hold=threading.Event())])
    monkeypatch.setattr("jupyter_agents.api.kernel.origin", lambda *_: Origin(str(next(runs))))
    runs = iter(range(9))
    maps = [project.map("Row {}", range(700), read_only=True) for _ in range(2)]
    assert maps[0].ids == maps[1].ids


def test_a_run_is_judged_by_the_project_as_it_began(run, repo, model):
    hold = threading.Event()
    model.on("First", [Turn("Ok.", hold=hold)])
    model.on("Second", [read_file("a.py")])
    plan = [{"id": "1", "outcome": "First"}, {"id": "2", "outcome": "Second", "depends_on": "1"}]

    def edited_meanwhile(project):
        team = project.coordinate("Objective", plan=plan)
        until(lambda: model.active)
        write(repo, {"a.py": "A = 2\n"})
        project.spawn("Other").wait()
        hold.set()
        return team.wait()

    first, second = (
        run(edited_meanwhile),
        run(lambda p: p.coordinate("Objective", plan=plan).wait()),
    )
    assert first != second == run(lambda p: p.coordinate("Objective", plan=plan, max_parallel=9))


def test_surveys_are_small_and_go_with_their_instances(project, repo):
    write(repo, {f"many/{n}": "" for n in range(200)})

    def stored():
        sizes = "SELECT length(data) FROM shared WHERE data LIKE '{\"stamps%' ORDER BY 1"
        return [size for (size,) in project.engine.record.query(sizes)]

    first = project.spawn("One").wait()
    write(repo, {"a.py": "A = 2\n"})
    second = project.spawn("Two").wait()
    small, whole = stored()
    assert small < whole / 20
    first.delete()
    project.clean()
    assert stored() == [small, whole]
    second.delete()
    project.clean()
    assert stored() == []
