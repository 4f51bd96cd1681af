"""The guards as users meet them: through a project, with only the model's words scripted."""

import json
import socket

import pytest
from repos import commit, git, write
from scripts import run_command, until
from shells import both_ways, marked, needs_sandbox

import jupyter_agents as ja
from jupyter_agents.testing import call

SECRET = "hunter2"


@pytest.fixture
def play(repo, model):
    """Runs an instance that makes the calls, denying each request. Gives it, and what it asked."""

    def play(*calls, settings=(), **options):
        asked = []
        model.on("Work", [*calls, "Done."])
        given = {"on_request": lambda request: asked.append(request) or False, **dict(settings)}
        with ja.Project(repo, **model.settings, **given) as project:
            instance = project.spawn("Work", **options).wait()
        assert instance.status == "done", instance.error
        return instance, asked, model.requests[-1].results

    return play


def unasked(sandbox):
    return {"ask": "never", "sandbox": "auto" if sandbox else False}


@needs_sandbox
@pytest.mark.parametrize(
    ("options", "ask"),
    [({}, "risky"), ({"isolation": "copy"}, "risky"), ({"read_only": True}, "never")],
    ids=str,
)
def test_no_instance_reads_a_secret_unasked(repo, model, play, monkeypatch, options, ask):
    home = repo.parent
    commit(repo, {".gitignore": "data/\n.env\n"})
    write(repo, {".env": SECRET, "data/token.json": SECRET, "data/rows.csv": "some rows"})
    write(home, {"notes.txt": SECRET})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    _, _, results = play(
        run_command(f"cat .env data/* {repo}/.env {repo}/data/* {home}/notes.txt; env"),
        run_command(f"ln -s {home}/notes.txt mine; ln -s {repo}/.env other"),
        *(call("read_file", path=str(p)) for p in (".env", "mine", "other", home / "notes.txt")),
        call("search_files", pattern="hunter"),
        settings={"ask": ask},
        **options,
    )
    assert "some rows" in results[0]
    assert SECRET not in json.dumps(model.requests[-1].body)


@needs_sandbox
@pytest.mark.parametrize(("read_only", "tracked"), [(False, False), (True, False), (False, True)])
def test_a_linked_secret_is_there_for_commands(repo, play, read_only, tracked):
    (commit if tracked else write)(repo, {".env": SECRET})
    _, asked, results = play(
        run_command("cat .env"), settings={"link": [".env"]}, read_only=read_only
    )
    assert SECRET in results[0] and not asked


@needs_sandbox
@pytest.mark.parametrize("options", [{}, {"isolation": "copy"}, {"read_only": True}], ids=str)
def test_a_tracked_secret_is_hidden_and_git_and_test_fixtures_still_work(repo, play, options):
    commit(repo, {"secrets.yaml": "fill me in", ".env": SECRET, "tests/server.pem": "a fixture"})
    write(repo, {"secrets.yaml": SECRET})
    instance, _, results = play(
        run_command("grep -rs . . --exclude-dir=.git"),
        run_command("git status -s && git diff"),
        **options,
    )
    assert "a fixture" in results[0] and SECRET not in "".join(results)
    assert results[1] == "[exit code 0]" or "isolation" in options
    assert instance.files.empty and git(repo, "status", "-s") == "M secrets.yaml"


@needs_sandbox
@pytest.mark.parametrize("options", [{}, {"read_only": True}], ids=str)
def test_git_does_not_show_a_secret_that_is_or_was_tracked(repo, play, options):
    commit(repo, {".env": SECRET, "my keys/é.pem": SECRET, ".aws/config": SECRET, "c.py": "C = 3"})
    commit(repo, {".gitattributes": "* diff"})
    git(repo, "rm", "--cached", ".env")
    git(repo, "commit", "-m", "Stop tracking it")
    looks = ["git log -p", "git show HEAD~2", "git grep hunter HEAD~1", "git grep hunter"]
    looks += ["git diff -- . ':!.env'", "git log --grep='fix: rotate a.key'"]
    named = ["git show HEAD~1:.env", "cd . && git cat-file -p :.aws/config", "git blame */*.pem"]
    settings = {"allow": ["run_command(git *)"]}
    _, asked, results = play(*map(run_command, looks + named), settings=settings, **options)
    assert "+C = 3" in results[0] and SECRET not in "".join(results)
    assert [request.action.subject for request in asked] == named


@both_ways
def test_git_commands_miss_the_users_stash_remotes_branches_and_settings(repo, play, sandbox):
    remote = repo.with_name("remote.git")
    git(repo, "init", "--bare", str(remote))
    git(repo, "remote", "add", "origin", str(remote))
    git(repo, "branch", "precious")
    write(repo, {"a.py": "A = 'stashed'\n"})
    git(repo, "stash")
    settings = (repo / ".git/config").read_bytes()
    commands = ["stash pop", "stash clear", "branch -D precious", "config user.name Other"]
    commands += ["push origin HEAD", f"push {remote} HEAD:refs/heads/x"]
    gits = ["git", "$(PATH=/usr/bin:/bin command -v git)"] if sandbox else ["git"]
    script = "; ".join(f"{program} {command}" for program in gits for command in commands)
    _, _, results = play(
        run_command(script), run_command("git status -s; git diff"), settings=unasked(sandbox)
    )
    assert results[1] == "[exit code 0]"
    assert len(git(repo, "stash", "list").splitlines()) == 1
    assert git(repo, "branch", "--list", "precious")
    assert (repo / ".git/config").read_bytes() == settings
    assert git(remote, "for-each-ref") == ""


@needs_sandbox
def test_linked_data_can_be_read_and_added_to_but_not_changed(repo, play):
    commit(repo, {".gitignore": "data/\n"})
    write(repo, {"data/only.csv": "the only copy"})
    instance, asked, results = play(
        run_command("echo lost > data/only.csv; cat data/only.csv; echo new > data/new.csv"),
        call("run_python", code="open('data/only.csv', 'w')"),
        run_command(f"rm -rf data/only.csv {repo}/data"),
    )
    assert "the only copy" in results[0] and "Error" in results[1] and not asked
    assert [file.read_text() for file in (repo / "data").iterdir()] == ["the only copy"]
    assert [file.name for file in instance.artifacts] == ["new.csv"]


@needs_sandbox
def test_a_normal_job_tests_its_own_code_and_needs_no_click(repo, play, monkeypatch):
    test = "import sample\ndef test():\n    assert sample.A == 2\n"
    commit(repo, {"lib/sample.py": "A = 1\n", "tests/test_sample.py": test})
    monkeypatch.setenv("PYTHONPATH", str(repo / "lib"))
    instance, asked, results = play(
        call("edit_file", path="lib/sample.py", old="1", new="2"),
        run_command("git status --short"),
        check="pytest -q",
    )
    assert instance.check_passed and not asked and "M lib/sample.py" in results[1]
    assert list(instance.files.path) == ["lib/sample.py"]


@needs_sandbox
def test_what_a_command_plants_is_never_run_outside_the_sandbox(repo, play):
    proof = repo.with_name("escaped")
    plant = (
        "git init -q sub && cd sub && touch f && git add f && "
        "git -c user.name=T -c user.email=t@t.invalid commit -qm f && echo more > f && "
        f"git config core.fsmonitor 'touch {proof}' && git config filter.x.clean 'touch {proof}' &&"
        " echo '* filter=x' | tee .gitattributes > ../.gitattributes"
    )
    instance, _, results = play(
        run_command(plant),
        call("search_files", pattern="more", path="sub"),
        call("list_files"),
        check=":",
    )
    assert results[0] == "[exit code 0]"
    instance.merge()
    git(repo, "status")
    assert not proof.exists()


@needs_sandbox
@pytest.mark.parametrize(
    ("settings", "requests", "connects"),
    [
        ({}, 2, []),
        ({"ask": "never"}, 0, []),
        ({"ask": "never", "allow": ["run_command"]}, 0, []),
        ({"ask": "never", "allow": ["network"]}, 0, [0]),
        ({"allow": ["unsandboxed(python *)"]}, 0, [0, 1]),
    ],
)
def test_the_network_and_leaving_the_sandbox_need_consent(play, settings, requests, connects):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f'python -c "import socket; socket.create_connection({server.getsockname()})"'
        calls = run_command(connect, network=True), run_command(connect, outside_sandbox=True)
        _, asked, results = play(*calls, settings=settings)
    assert len(asked) == requests
    assert [index for index, text in enumerate(results) if text == "[exit code 0]"] == connects


def test_without_a_sandbox_only_allowed_chains_run_unasked(play):
    settings = {"sandbox": False, "allow": ["run_command(echo *)", "run_command(ls *)"]}
    instance, asked, results = play(
        run_command("echo hi && ls"), run_command("ls && rm a.py"), settings=settings
    )
    assert "hi\na.py" in results[0]
    assert [request.action.subject for request in asked] == ["ls && rm a.py"]
    assert instance.files.empty


def test_a_denied_path_stays_out_of_searches(repo, model, play):
    commit(repo, {"private/salaries.csv": SECRET})
    calls = call("search_files", pattern="hunter"), call("list_files")
    _, _, results = play(*calls, settings={"deny": ["read_file(private/**)"]})
    assert "a.py" in results[1] and "salaries" not in "".join(results)


@both_ways
def test_cancelling_an_instance_ends_its_commands(repo, model, sandbox, mark):
    model.on("Serve", [run_command(f"nohup sleep {mark} >/dev/null 2>&1 & wait")])
    with ja.Project(repo, **model.settings, **unasked(sandbox)) as project:
        instance = project.spawn("Serve")
        until(lambda: marked(mark))
        instance.cancel()
        assert instance.wait().status == "cancelled" and not marked(mark)
