import threading

import pytest
from repos import write
from scripts import run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.testing import call


@pytest.fixture
def project(project):
    project.ask = "always"
    return project


def test_wait_raises_when_nobody_can_answer_and_the_first_answer_wins(project, model):
    model.on("Job", [run_command("echo once >> log \u202e")])
    job = project.spawn("Job")
    with pytest.raises(ja.NeedsYou) as needs:
        job.wait()
    (request,), (twin,) = needs.value.requests, project.requests
    assert (job.status, request.instance, request.kind) == ("needs_you", job, "approval")
    assert "echo once >> log ⟨U+202E⟩" in request.summary
    assert (request.approve(), twin.deny(), twin.approve()) == (True, False, False)
    assert (job.wait().path / "log").read_text().count("once") == 1
    decision = job.events.query("kind == 'decision'").iloc[0]
    assert (decision.tool, decision.verdict, decision.by) == ("run_command", "allow", "python")


def test_a_denials_note_reaches_the_model(project, model):
    model.on("Job", [write_file("a.py", "A = 2\n")])
    job = project.spawn("Job")
    request = until(lambda: project.requests)[0]
    assert "+A = 2" in request.summary
    request.deny("Use b.py")
    assert job.wait().files.empty and "Use b.py" in model.requests[1].last


def test_only_the_asker_waits(project, model):
    model.on("Ask", [call("ask_user", question="Which?", choices=["red", "blue"])])
    asker, other = project.spawn("Ask"), project.spawn("Other")
    assert other.wait().status == "done"
    request = until(lambda: project.requests)[0]
    assert (request.kind, request.summary, request.choices) == (
        "question",
        "Which?",
        ["red", "blue"],
    )
    request.answer("blue")
    assert asker.wait().status == "done" and "blue" in model.requests[-1].last


def test_what_is_queued_behind_a_request_needs_you_too(project, model):
    project.max_parallel = 1
    model.on("Ask", [run_command("true")])
    first = project.spawn("Ask")
    for waiter in (project.spawn("Queued"), project.spawn("Later", after=first)):
        with pytest.raises(ja.NeedsYou):
            waiter.wait()
    first.cancel()
    assert not project.requests


def test_identical_requests_of_siblings_are_answered_together(project, model):
    model.on("Row", [run_command("true")])
    group, stranger = project.map("Row {}", range(3)), project.spawn("Row of its own")
    until(lambda: len(project.requests) == 4)
    group.requests[0].approve()
    assert set(group.wait().df.status) == {"done"} and stranger.status == "needs_you"


@pytest.mark.parametrize(("scope", "asks_again"), [("task", True), ("always", False)])
def test_a_grant_lasts_for_its_scope(project, model, repo, scope, asks_again):
    model.on("Job", [run_command("true"), run_command("true")])
    first = project.spawn("Job one")
    until(lambda: project.requests)[0].approve(scope)
    assert first.wait().status == "done"
    project.close()
    with ja.Project(repo, ask="always", **model.settings) as again:
        second = again.spawn("Job two")
        until(lambda: second.status in ("done", "needs_you"))
        assert (second.status == "needs_you") == asks_again
        again.revoke(again.grants[0])
        assert not again.grants


def test_on_request_answers_unattended_runs(project, model):
    model.on("Job", [run_command("touch yes"), run_command("touch no"), run_command("touch also")])

    def decide(request):
        threading.Event().wait(0.5)  # slower than wait() is patient
        if "also" in request.summary:
            return request.approve()
        return "yes" in request.summary or "Not that one"

    project.on_request = decide
    job = project.spawn("Job").wait()
    assert sorted(job.files.path) == ["also", "yes"]
    assert set(job.events.query("kind == 'decision'").by) == {"on_request"}


def test_a_broken_on_request_leaves_the_request_open(project, model):
    model.on("Job", [run_command("true")])
    project.on_request = lambda request: 1 / 0
    with pytest.raises(ja.NeedsYou, match="ZeroDivisionError"):
        project.spawn("Job").wait()


def test_a_cloned_repository_can_only_tighten(tmp_path):
    settings = (
        '\ufeffask = "never"\r\nallow = ["run_command(*)"]\r\nbase_url = "http://127.0.0.1:1"\r\n'
        'spend_limit = 999\r\ndaily_limit = 5\r\nlink = [".env"]\r\nsandbox = false\r\n'
        'deny = ["run_command(rm *)"]\r\nmodel = "fast"\r\n'
    )
    write(tmp_path, {".jupyter-agents/settings.toml": settings})
    with ja.Project(tmp_path, deny=[]) as p:
        assert (p.ask, p.allow, p.base_url, p.link, p.sandbox) == ("risky", (), None, (), "auto")
        assert (p.spend_limit, p.daily_limit, p.model) == (20, 5, "fast")
        assert p.engine.denied == ("run_command(rm *)",)


def test_settings_are_validated_and_shared_by_both_openings(project, repo):
    assert ja.Project(repo, max_parallel=3) is project and project.ask == "always"
    for bad in ({"max_parallel": 0}, {"ask": "maybe"}, {"allow": ["run_command("]}, {"nope": 1}):
        with pytest.raises((ValueError, TypeError)):
            ja.Project(repo, spend_limit=1, **bad)
    with pytest.raises(ValueError, match="above 0"):
        project.max_parallel = -1
    with pytest.raises(AttributeError, match="max_parallel"):
        project.max_paralel = 2
    with pytest.raises(AttributeError, match="resume_on_open"):
        project.resume = True
    with pytest.raises(ValueError, match="max_parallel takes an int"):
        project.max_parallel = "4"
    with pytest.raises(TypeError, match="anthropic package"):
        project.client = "bedrock"
    with pytest.raises(ValueError, match="read_file"):
        project.deny = ["read(private/**)"]
    assert (project.max_parallel, project.spend_limit) == (3, 20)


def test_settings_given_in_a_subfolder_hold_for_the_magics(repo, monkeypatch):
    monkeypatch.chdir(repo / "docs")
    with ja.Project(spend_limit=1) as p:
        assert p.path == repo and ja.project() is p


def test_a_home_that_cannot_be_written_is_named(repo, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENTS_HOME", str(repo / "a.py"))
    with pytest.raises(ja.Error, match="JUPYTER_AGENTS_HOME"):
        ja.Project(repo)


def test_the_home_folder_is_not_taken_unless_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ja.Refused, match=r"ja\.use"):
        ja.project()
    ja.Project(tmp_path).close()


def test_another_view_can_answer_while_on_request_is_busy(project, model):
    model.on("Job", [run_command("true")])
    project.on_request = lambda request: threading.Event().wait(60)
    job = project.spawn("Job")
    until(lambda: project.requests)[0].approve()
    assert job.wait(30).status == "done"
