import shutil
import sys
from pathlib import Path

import pytest
from repos import commit, git, write
from scripts import read_file, run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call
from jupyter_agents.workspace.cluster.leases import Lease
from jupyter_agents.workspace.commands.sandbox import sandbox_problem

needs_sandbox = pytest.mark.skipif(sandbox_problem() is not None, reason="needs a sandbox")


def results(project, model, *calls, **options):
    """An instance that makes the calls one after another, and what each gave."""
    outcome, seen = f"Job {len(model.requests)}.", []

    def finish(request):
        seen[:] = request.results
        return "Done."

    model.on(outcome, [*(c if callable(c) else Turn("", c) for c in calls), finish])
    instance = project.spawn(outcome, fresh=True, **options).wait(120)
    assert instance.status == "done", instance.error
    return instance, seen


def python(code):
    return call("run_python", code=code)


def worker_folders(client):
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return [Path(worker["local_directory"]) for worker in workers]


def test_work_done_on_a_worker_is_merged(project, model, repo, client):
    commit(repo, {".gitignore": "*.pkl\n"})
    write(repo, {"b.py": "B = 2\n"})
    command = (
        "pwd; git status --short; cat b.py >> a.py; rm -r docs; mkdir x; ln -s ../a.py x/link; "
        "echo 'echo hi' > run; chmod +x run; head -c 9000000 /dev/urandom > model.pkl; "
        "mkdir __pycache__ node_modules; touch __pycache__/a.pyc node_modules/a.js"
    )
    instance, (_, ran, read) = results(
        project,
        model,
        write_file("a.py", "A = 5\n"),
        run_command(command),
        read_file("a.py"),
        check="./run && touch litter",
    )
    folder, status, _ = ran.splitlines()
    assert any(Path(folder).is_relative_to(worker) for worker in worker_folders(client))
    assert (status, read) == (" M a.py", "1\tA = 5\n2\tB = 2")
    assert instance.check_passed
    assert [(path.name, path.stat().st_size) for path in instance.artifacts] == [
        ("model.pkl", 9_000_000)
    ]
    assert not (instance.path / "node_modules").exists()
    assert "hi" in str(instance.run("./run"))
    assert sorted(instance.merge().files) == ["a.py", "docs/notes.md", "run", "x/link"]
    assert (repo / "x/link").read_text() == "A = 5\nB = 2\n"
    assert git(repo, "ls-files", "-s", "run").startswith("100755")
    project.close()
    until(lambda: not Path(folder).parents[3].parent.exists())


def test_quick_edits_of_one_size_are_all_seen(project, model):
    steps = [
        step
        for n in range(0, 8, 2)
        for step in (
            write_file("n", str(n)),
            python("n = open('n').read(); open('n', 'w').write(str(int(n) + 1)); print(n)"),
            read_file("n"),
        )
    ]
    _, seen = results(project, model, *steps)
    assert (seen[1::3], seen[2::3]) == (list("0246"), [f"1\t{n}" for n in "1357"])


def test_files_that_only_the_worker_has_can_be_read(project, model):
    def after(last):
        return lambda request: Turn("", last(request.results))

    instance, seen = results(
        project,
        model,
        run_command("pwd; mkdir -p node_modules/x; echo needle > node_modules/x/a.js; seq 99999"),
        after(lambda seen: read_file(seen[0].partition("output is in ")[2].partition("]")[0])),
        call("search_files", pattern="needle", path="node_modules/x"),
        call("list_files", path="node_modules/x"),
        after(lambda seen: write_file(seen[0].split()[0] + "/c.py", "C = 1\n")),
        write_file("node_modules/x/b.js", "patched"),
        run_command("cat node_modules/x/*"),
    )
    assert "\n3\t2\n" in seen[1]
    assert seen[2:4] == ["node_modules/x/a.js:1:needle", "node_modules/x/a.js"]
    assert seen[6].startswith("needle\npatched")
    assert list(instance.files.path) == ["c.py"]


def test_the_snapshot_and_data_travel_once_per_worker(project, model, repo, monkeypatch):
    sent, real = [], Lease.call

    def noting(lease, method, *arguments):
        for parcel in (argument for argument in arguments if hasattr(argument, "pieces")):
            sent.extend(
                (lease.address, Path(piece.path).suffix, piece.path) for piece in parcel.pieces
            )
        return real(lease, method, *arguments)

    monkeypatch.setattr(Lease, "call", noting)
    model.on("Look", [Turn("", run_command("cat a.py")), lambda request: request.last])
    for text in ("A = 1\n", "A = 2\n"):
        write(repo, {"a.py": text})
        group = project.map("Look {value}", range(4), data={"x": [1, 2]}, fresh=True).wait(120)
        assert all(instance.report.startswith(text) for instance in group)
    workers = {worker for worker, *_ in sent}
    assert len(workers) == 2
    for worker in workers:
        names = sorted(kind if kind == ".pickle" else n for w, kind, n in sent if w == worker)
        assert names == [".pickle", "a.py", "a.py", "b.py", "docs/notes.md"]


def test_later_work_starts_from_earlier_work(project, model):
    first, _ = results(project, model, run_command("echo 'A = 7' > a.py; rm b.py"))
    look = run_command("cat *.py; git status --short")
    for options in ({}, {"read_only": True}):
        assert results(project, model, look, after=first, **options)[1] == ["A = 7\n[exit code 0]"]
    model.on("Job 0.", lambda r: Turn("", look) if "Again" in r.last else r.last)
    first.send("Again")
    assert first.wait(120).report == "A = 7\n M a.py\n D b.py\n[exit code 0]"


@pytest.mark.parametrize("kind", ["subfolder", "no repository", "line ends"])
def test_other_kinds_of_project(repo, model, client, kind):
    root, before = repo / "docs", b"# Notes\n"
    if kind == "no repository":
        shutil.rmtree(repo / ".git")
    if kind == "line ends":
        commit(repo, {".gitattributes": "*.md text eol=crlf\n"})
        before = b"# Notes\r\n"
    with ja.Project(root, ask="never", cluster=client, **model.settings) as project:
        instance, seen = results(project, model, run_command("wc -c < notes.md; echo 1 > new"))
        assert seen[0].split()[0] == str(len(before))
        instance.merge()
    assert list(instance.files.path) == ["new"] and (root / "new").read_text() == "1\n"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_files_in_git_lfs_have_their_content(project, model, repo):
    git(repo, "lfs", "install", "--local")
    commit(repo, {".gitattributes": "*.bin filter=lfs -text\n", "weights.bin": "real\n"})
    instance, seen = results(project, model, run_command("cat weights.bin; git status --short"))
    assert seen == ["real\n[exit code 0]"] and instance.files.empty


@needs_sandbox
def test_the_sandbox_holds_on_a_worker(project, model, repo):
    commit(repo, {".gitignore": "data/\n.env\n", "credentials.json": "SECRET\n"})
    write(repo, {".env": "SECRET\n", "data/x.csv": "1,2\n", "data/.env": "SECRET\n"})
    command = (
        f"cat data/x.csv; cat .env credentials.json {repo}/.env {repo}/data/.env; "
        f"echo 0 > data/x.csv; echo 0 > {repo}/a.py; echo 3 > data/new.csv; echo 0 > b.py"
    )
    instance, (seen,) = results(project, model, run_command(command), path_scope="a.py")
    assert seen.startswith("1,2\n") and "SECRET" not in seen
    assert [(repo / name).read_text() for name in ("data/x.csv", "a.py")] == ["1,2\n", "A = 1\n"]
    assert [path.name for path in instance.artifacts] == ["new.csv"]
    assert instance.files.empty  # b.py is out of its scope
    _, (seen,) = results(project, model, run_command("touch x"), read_only=True)
    assert "Read-only" in seen


@pytest.mark.skipif(sys.platform != "linux" or bool(sandbox_problem()), reason="needs bubblewrap")
def test_a_worker_that_shares_no_files(
    project, model, repo, add_worker, tmp_path, private_home, monkeypatch
):
    store = tmp_path / "store"
    write(store, {"x.csv": "1,2\n"})
    commit(repo, {".gitignore": "data\nbuild/\n.venv/\n", "credentials.json": "SECRET\n"})
    write(repo, {"build/out": "", ".venv/pyvenv.cfg": "", "docs/boxes.py": "class Box: size = 3"})
    (repo / "data").symlink_to(store)
    covered = ("--tmpfs", repo, "--tmpfs", private_home, "--dir", repo / "build")
    apart = ("bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/mnt", *covered)
    add_worker("far", *apart, folder="/mnt")  # which the sandbox does not hide of itself

    refused = project.spawn("Anything", resources={"far": 1}).wait(120)
    assert refused.status == "failed" and not model.requests
    assert "Linked data does not exist there: build." in refused.error
    assert "cluster_without=['build']" in refused.error

    project.cluster_without = ["build"]
    monkeypatch.syspath_prepend(repo / "docs")
    from boxes import Box

    instance, seen = results(
        project,
        model,
        run_command(f"cat data/x.csv a.py credentials.json; ls {repo}/a.py"),
        python("open('size', 'w').write(str(box.size))"),
        run_command("find /mnt -name '*.dirlock' -o -name works"),
        data={"box": Box()},
        resources={"far": 1},
    )
    assert seen[0].startswith("1,2\nA = 1\n") and "SECRET" not in seen[0]
    assert "No such file" in seen[0] and seen[2] == "[exit code 0]"
    instance.merge()
    assert (repo / "size").read_text() == "3"


def test_bad_arguments_are_refused_at_the_call(project, repo, client):
    for resources, cause in [
        ({"TPU": 1}, "No worker has TPU=1. The workers have: GPU=1"),
        ({"GPU": 2}, "No worker has GPU=2"),
        *((bad, "names and amounts") for bad in ("GPU", {"GPU": 0}, {"GPU": "1"}, {1: 1})),
        ({"GPU": float("nan")}, "names and amounts"),
    ]:
        with pytest.raises(ValueError, match=cause):
            project.spawn("Train", resources=resources)
    with pytest.raises(ValueError, match="run here"):
        project.spawn("Train", resources={"GPU": 1}, isolation="shared", path_scope="a.py")
    for bad in (client.cluster, client.scheduler.address):
        with pytest.raises(TypeError, match=r"Client\(address\) or Client\(cluster\)"):
            ja.Project(repo, cluster=bad)
    project.cluster = None
    with pytest.raises(ValueError, match="needs a Dask cluster"):
        project.spawn("Train", resources={"GPU": 1})
    assert len(project.instances) == 0


def test_an_answer_from_an_older_snapshot_is_not_reused(repo, model, client):
    def edit_then_look(request):
        if (repo / "a.py").read_text() != "A = 2\n":
            write(repo, {"a.py": "A = 2\n"})
        return Turn("", run_command("cat a.py"))

    model.on("Look", [edit_then_look, lambda request: request.last.splitlines()[0]])
    answers = []
    for _ in range(3):
        with ja.Project(repo, ask="never", cluster=client, **model.settings) as project:
            instance = project.spawn("Look", read_only=True).wait(120)
            answers.append(instance.report)
    assert answers == ["A = 1", "A = 2", "A = 2"] and len(model.requests) == 4
