"""Opening the project again stands for running the script again."""

import os
import threading

import pytest
from repos import commit, git, write
from scripts import read_file, run_command, until, write_file

import jupyter_agents as ja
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
