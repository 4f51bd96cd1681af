"""Stop reasons, limits, and conversations that outgrow the window."""

import pytest
from repos import commit
from scripts import read_file, write_file

import jupyter_agents as ja
from jupyter_agents.testing import ScriptedModel, Turn


def test_a_cut_answer_is_continued_and_joined(project, model):
    model.on("Job", [Turn("The first ha", stop_reason="max_tokens"), "lf and the rest."])
    assert project.spawn("Job", read_only=True).wait().report == "The first half and the rest."


def test_a_call_that_may_be_cut_in_half_is_not_run(project, model):
    calls = write_file("whole.py", "1"), write_file("half.py", "2")
    model.on("Job", [Turn("", *calls, stop_reason="max_tokens")])
    job = project.spawn("Job").wait()
    assert job.files.path.tolist() == ["whole.py"] and "not run" in model.requests[1].last


@pytest.mark.parametrize("reason", ["pause_turn", "server_timeout", "schema_enforcement_failed"])
def test_a_pause_goes_on(project, model, reason):
    model.on("Job", [Turn("One. ", stop_reason=reason), "Two."])
    assert project.spawn("Job", read_only=True).wait().report == "One. Two."


@pytest.mark.parametrize("reason", ["refusal", "max_tokens", "never_heard_of"])
def test_an_unfinished_answer_is_never_done(project, model, reason):
    model.on("Job", lambda request: Turn("Partial", stop_reason=reason))
    job = project.spawn("Job", read_only=True).wait()
    assert (job.status, job.report) == ("failed", None) and job.error
    model.on("Job", lambda request: "Whole")
    assert job.retry().wait().status == "done"


def test_a_window_that_no_summary_frees_is_not_paid_for_until_the_turn_limit(project, model):
    model.on("Job", [Turn("Partial", stop_reason="model_context_window_exceeded")])
    job = project.spawn("Job", read_only=True).wait()
    assert job.status == "failed" and "context_window" in job.error and len(model.requests) < 10


def test_a_refused_reply_runs_none_of_its_calls(project, model):
    model.on("Job", [Turn("", write_file("x", "1"), write_file("y", "1"), stop_reason="refusal")])
    assert project.spawn("Job").wait().retry().wait().files.empty


def test_an_empty_answer_is_asked_for_again(project, model):
    model.on("Job", lambda request: "Here." if "without a report" in request.last else Turn(""))
    assert project.spawn("Job", read_only=True).wait().report == "Here."


def test_the_turn_limit_fails_it_and_retry_goes_on(project, model):
    project.max_turns = 3
    model.on("Job", [write_file("a.py", "A = 2\n"), *[read_file("a.py")] * 3, "Finished."])
    job = project.spawn("Job").wait()
    assert job.status == "failed" and "max_turns" in job.error and len(model.requests) == 3
    assert job.retry().wait().report == "Finished." and job.files.path.tolist() == ["a.py"]


def test_the_time_limit_fails_it(project, model):
    project.time_limit = 0.05
    model.on("Job", lambda request: Turn("", read_file("a.py"), delay=0.06))
    assert "time_limit" in project.spawn("Job", read_only=True).wait().error


def test_a_full_window_starts_anew_from_a_summary(repo):
    commit(repo, {"big.txt": ("x" * 99 + "\n") * 150})

    def script(request):
        if request.opening.startswith("Write the notes"):
            return "I read big.txt many times."
        return "Finished." if "many times" in request.opening else read_file("big.txt")

    with ScriptedModel(context_window=15_000) as model, ja.Project(repo, **model.settings) as p:
        model.on("", script)
        job = p.spawn("Study big.txt", read_only=True).send("Never forget this.").wait()
        assert job.report == "Finished."
        opening = model.requests[-1].opening
        assert opening.startswith("Study big.txt") and "Never forget this." in opening
        assert "does not fit" in p.spawn("word " * 20_000, read_only=True).wait().error


def test_a_fatal_error_stops_the_whole_map(project, model):
    model.on("Row", [Turn("Ok.", faults=[401])])
    project.max_parallel = 2
    group = project.map("Row {}", range(50), read_only=True).wait()
    assert set(group.df.status) == {"failed"} and len(model.requests) <= 2
    model.on("Row", ["Ok."])
    assert set(group.retry().wait().df.status) == {"done"}


def test_without_credentials_nothing_starts(repo):
    with ja.Project(repo) as project, pytest.raises(ja.Refused, match="base_url"):
        project.spawn("Job")


def test_a_corrected_environment_takes_effect_on_retry(repo, model, monkeypatch):
    with ScriptedModel() as wrong, ja.Project(repo) as project:
        wrong.on("Job", [Turn("", faults=[401] * 9)])
        monkeypatch.setenv("ANTHROPIC_API_KEY", model.api_key)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", wrong.url)
        job = project.spawn("Job", read_only=True).wait()
        assert job.status == "failed"
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        assert job.retry().wait().status == "done"
