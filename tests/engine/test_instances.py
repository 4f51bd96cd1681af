import asyncio
import subprocess
import threading

import pytest
from repos import commit, git, write
from scripts import read_file, run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.testing import Turn, broken_call, call


def test_the_whole_job(project, model, repo):
    write(repo, {"b.py": "B = 'mine'\n"})
    model.on("Bump", [Turn("Looking.", read_file("a.py"), read_file("b.py"), thinking="Hm."),
                      write_file("a.py", "A = 2\n"), "Bumped, see `a.py:1`."])  # fmt: skip
    fix = project.spawn("Bump A", check="grep -q 2 a.py && touch made-by-check")

    assert fix.wait() is fix
    assert (fix.status, fix.report, fix.check_passed) == ("done", "Bumped, see `a.py:1`.", True)
    assert "mine" in "".join(model.requests[1].results)
    assert fix.branch.startswith("agents/instance/")
    assert (repo / "a.py").read_text() == "A = 1\n"
    assert fix.files.path.tolist() == ["a.py"]
    patch = str(fix.diff())
    subprocess.run(["git", "apply", "--check"], cwd=repo, input=patch, text=True, check=True)

    merged = fix.merge()
    assert (merged.files, merged.commit) == (["a.py"], git(repo, "rev-parse", "HEAD"))
    assert git(repo, "status", "--porcelain") == "M b.py"
    assert fix.status == "merged" and fix.merge() == merged
    merged.undo()
    assert fix.status == "done" and (repo / "a.py").read_text() == "A = 1\n"
    assert fix.merge().files == ["a.py"]


def test_the_brief_opens_with_the_outcome(project, model):
    brief = {"goal": "G!", "sub_tasks": ["one", "two"], "done_when": "D!", "path_scope": "docs"}
    project.spawn("Outcome {x} $y", **brief).wait()
    opening = model.requests[0].opening
    assert opening.startswith("Outcome {x} $y")
    assert all(part in opening for part in ("G!", "2. two", "D!", "docs"))


def test_tables_have_proper_types(project, model, tmp_path):
    model.on("bad", [Turn("No.", stop_reason="refusal")])
    model.on("good", [write_file("c.py", "1\n2\n"), "Fine."])
    group = ja.Group([project.spawn("good"), project.spawn("bad")]).wait()
    df = group.df
    assert df.status.tolist() == ["done", "failed"]
    assert df.files_changed.tolist() == [1, 0]
    assert df.cost.sum() == pytest.approx(group.cost) and group.cost > 0
    assert (df.started.dt.year >= 2025).all() and (df.duration.dt.total_seconds() > 0).all()
    assert df.report.isna().tolist() == [False, True]
    assert group.files[["path", "added", "removed"]].values.tolist() == [["c.py", 2, 0]]
    for table in (df, group.events, group.files, group[:0].df, group[:0].events):
        assert not [name for name in table.columns if hasattr(type(table), name)]
        table.to_parquet(tmp_path / "table.parquet")


def test_more_than_max_parallel_queue_and_the_limit_changes_live(project, model):
    hold = threading.Event()
    model.on("Job", [Turn("Ok.", hold=hold)])
    project.max_parallel = 2
    group = project.map("Job {n}", [{"n": n} for n in range(5)])
    until(lambda: model.active == 2)
    assert group.df.status.tolist() == ["running"] * 2 + ["queued"] * 3
    assert group[4].path is None
    project.max_parallel = None
    until(lambda: model.active == 5)
    hold.set()
    assert set(group.wait().df.status) == {"done"}


def test_a_timeout_leaves_the_work_going(project, model):
    hold = threading.Event()
    model.on("Slow", [Turn("Ok.", hold=hold)])
    slow, quick = project.spawn("Slow"), project.spawn("Quick")
    with pytest.raises(TimeoutError):
        ja.Group([slow, quick]).wait(0.1)
    assert next(ja.Group([slow, quick]).as_completed()) == quick
    hold.set()
    assert slow.wait().report == "Ok."


def test_await_and_wait_inside_a_running_loop(project):
    async def cell():
        return (await project.spawn("One")).status, project.spawn("Two").wait().status

    assert asyncio.run(cell()) == ("done", "done")


def test_a_failing_check_goes_back_to_the_model(project, model):
    model.on("Fix", ["Thought I was done.", write_file("ok", ""), "Really done."])
    fix = project.spawn("Fix", check="ls ok").wait()
    assert (fix.status, fix.report, fix.check_passed) == ("done", "Really done.", True)
    assert "No such file" in model.requests[1].last


def test_a_check_that_never_passes_fails_the_instance(project, model):
    model.on("Fix", [write_file("a.py", "A = 2\n")])
    fix = project.spawn("Fix", check="echo broken; false").wait()
    assert (fix.status, fix.report, fix.check_passed) == ("failed", None, False)
    assert "broken" in fix.error and "+A = 2" in str(fix.diff())
    with pytest.raises(ja.Refused, match="failed"):
        fix.merge()
    assert fix.discard().restore().status == "failed"
    with pytest.raises(ja.InstanceFailed):
        _ = fix.value


def test_tool_errors_go_to_the_model(project, model):
    calls = call("no_such_tool"), call("read_file"), broken_call("write_file", '{"path": "x')
    model.on("Try", [Turn("", *calls, read_file("missing.py")), "Recovered."])
    assert project.spawn("Try").wait().report == "Recovered."
    assert [block.get("is_error") for block in model.requests[1].blocks("tool_result")] == [
        True
    ] * 4


def test_a_follow_up_keeps_context_even_after_a_merge(project, model, repo):
    model.on(
        "First", [write_file("a.py", "A = 2\n"), "One.", write_file("b.py", "B = 2\n"), "Two."]
    )
    fix = project.spawn("First").wait()
    fix.merge()
    assert fix.send("Now B").wait().report == "Two."
    assert (repo / "b.py").read_text() == "B = 1\n"
    assert fix.merge().files == ["b.py"]


def test_a_message_sent_during_the_last_reply_is_answered(project, model):
    hold = threading.Event()
    model.on("Job", [Turn("First answer.", hold=hold), "Second answer."])
    job = project.spawn("Job")
    until(lambda: model.active)
    job.send("One more thing")
    hold.set()
    assert job.wait().report == "Second answer."
    assert model.requests[1].last == "One more thing"


def test_cancel_ends_commands_and_restore_brings_the_work_back(project, model, repo):
    model.on("Job", [write_file("a.py", "A = 2\n"), run_command("touch began; sleep 600")])
    job = project.spawn("Job")
    until(lambda: job.path and (job.path / "began").exists())
    with pytest.raises(ja.Refused, match="running"):
        job.merge()
    job.cancel()
    assert job.status == "cancelled" and not git(repo, "branch", "--list", "agents/*")
    assert "a.py" in job.restore().merge().files


def test_a_conflict_changes_nothing_and_resolve_mends_it(project, model, repo):
    model.on(
        "Job", [write_file("a.py", "A = 2\n"), "One.", "Forgot.", write_file("a.py", "A = 5\n")]
    )
    job = project.spawn("Job").wait()
    head = commit(repo, {"a.py": "A = 3\n"})
    with pytest.raises(ja.MergeConflict) as conflict:
        job.merge()
    assert conflict.value.files == ["a.py"] and git(repo, "rev-parse", "HEAD") == head
    job.resolve().wait().merge()
    assert "markers remain" in model.requests[3].last
    assert (repo / "a.py").read_text() == "A = 5\n"


def test_group_merge_says_what_merged_and_why_not(project, model, repo):
    model.on("Set", lambda r: [write_file(*r.opening.split()[1:3])])
    group = project.map("Set {}", ["a.py 2", "a.py 3", "b.py 4"]).wait()
    assert group.clashes[["path", "conflict"]].drop_duplicates().values.tolist() == [["a.py", True]]
    table = group.merge()
    assert table.merged.tolist() == [True, False, True] and "a.py" in table.reason[1]
    assert group.df.status.tolist() == ["merged", "done", "merged"]
    assert group.where(status="done")[0].discard().status == "discarded"


def test_a_partial_merge_leaves_the_rest_to_merge(project, model):
    model.on("Both", [Turn("", write_file("a.py", "2"), write_file("b.py", "2"))])
    job = project.spawn("Both").wait()
    assert job.merge(paths="a.py").files == ["a.py"] and job.status == "done"
    assert job.merge().files == ["b.py"] and job.status == "merged"


def test_a_merge_that_was_reset_away_is_made_again(project, model, repo):
    model.on("Job", [write_file("a.py", "A = 2\n")])
    job = project.spawn("Job").wait()
    job.merge()
    git(repo, "reset", "--hard", "HEAD~")
    job.merge()
    assert (repo / "a.py").read_text() == "A = 2\n"


def test_a_merge_names_and_reloads_imported_modules(project, model, repo, monkeypatch):
    commit(repo, {"reloaded_here.py": "X = 1\n"})
    monkeypatch.syspath_prepend(repo)
    module = __import__("reloaded_here")
    model.on("Job", [write_file("reloaded_here.py", "X = 2\n")])
    merged = project.spawn("Job").wait().merge()
    assert "reloaded_here" in repr(merged) and module.X == 1
    assert merged.reload() == ["reloaded_here"] and module.X == 2


def test_a_shared_instance_edits_in_place_and_can_be_undone(project, model, repo):
    model.on("Job", [write_file("docs/notes.md", "New\n")])
    job = project.spawn("Job", isolation="shared", path_scope="docs").wait()
    assert (repo / "docs/notes.md").read_text() == "New\n"
    assert not {"run_command", "run_python"} & set(model.requests[0].tools)
    job.merge().undo()
    assert (repo / "docs/notes.md").read_text() == "# Notes\n"


def test_after_hands_on_changes_and_reports_and_a_failure_blocks(project, model):
    model.on("Begin", [Turn("", write_file("a.py", "A = 7\n"), faults=[400]), "Made it 7."])
    model.on("Last", [read_file("a.py")])
    first = project.spawn("Begin", name="first")
    last = project.spawn("Last", after=project.spawn("Middle", after=first), read_only=True)
    assert last.wait().status == "blocked"
    first.retry()
    assert last.wait().status == "done" and "A = 7" in model.requests[-1].results[0]
    assert any("Made it 7." in r.opening for r in model.requests if r.opening.startswith("Middle"))


def test_a_long_report_is_kept_whole_and_pulled_in_part(project, model):
    model.on("Long", ["x" * 500_000])
    job = project.spawn("Long", read_only=True).wait()
    assert len(job.report) == 500_000 and len(repr(job)) < 10_000
    assert all(len(job.pull(view)) < 61_000 for view in ("report", "outline", "messages"))


def test_branch_switching_waits_for_agents_in_the_checkout(project, model, repo):
    hold = threading.Event()
    model.on("Read", [Turn("Ok.", hold=hold)])
    reader = project.spawn("Read", read_only=True)
    until(lambda: model.active)
    with pytest.raises(ja.Refused, match="working in your checkout"):
        project.switch("other", create=True)
    hold.set()
    reader.wait()
    project.switch("other", create=True)
    assert project.branches.query("current").name.tolist() == ["other"]


def test_instances_can_be_found_again_and_deleted(project, model, repo):
    job = project.spawn("Job", name="mine").wait()
    project.close()
    with ja.Project(repo.rename(repo.with_name("moved"))) as again:
        assert again["mine"].report == "Done." and again[job.id[:5]] == job
        again["mine"].delete()
        assert len(again.instances) == 0 and again.instances.events.empty


@pytest.mark.parametrize(
    ("outcome", "options", "error", "words"),
    [
        (" ", {}, ValueError, "empty"),
        (3, {}, TypeError, "string"),
        ("x" * 3_000_000, {}, ValueError, "limit"),
        ("Job", {"read_onyl": True}, TypeError, "read_only"),
        ("Job", {"path_scope": "../elsewhere"}, ValueError, "outside the project"),
        ("Job", {"path_scope": "src/*.py"}, ValueError, "pattern"),
        ("Job", {"isolation": "shared"}, ValueError, "path_scope"),
        ("Job", {"isolation": "work-tree"}, ValueError, "worktree"),
        ("Job", {"role": "nobody"}, ValueError, "nobody"),
        ("Job", {"after": "nobody"}, ValueError, "nobody"),
        ("Job", {"after": 3}, TypeError, "after= takes"),
        ("Job", {"fresh": "no"}, TypeError, "True or False"),
        ("Job", {"team": "nobody"}, ValueError, "p.team"),
        ("Job", {"spend_limit": -1}, ValueError, "above 0"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_arguments_start_nothing(project, outcome, options, error, words):
    with pytest.raises(error, match=words):
        project.spawn(outcome, **options)
    assert len(project.instances) == 0


def test_a_follow_up_does_not_leave_an_old_value_unquestioned(project, model):
    one, two = (call("submit_result", value=n) for n in (1, 2))
    model.on("Count", [one, "One.", "Two.", two, "Two."])
    job = project.spawn("Count", returns=int, read_only=True)
    assert job.value == 1 and job.send("Count again").value == 2


def test_bad_arguments_to_a_handle_change_nothing(project, model, repo):
    model.on("Job", [write_file("a.py", "A = 2\n")])
    job = project.spawn("Job").wait()
    for mistake, words in [
        (lambda: job.merge(commit="no"), "commit takes True or False"),
        (lambda: job.wait("3"), "number of seconds"),
        (lambda: job.switch(3), "must be a string"),
    ]:
        with pytest.raises(TypeError, match=words):
            mistake()
    project.link = "missing.csv"
    with pytest.raises(ValueError, match="matches nothing"):
        project.spawn("Other")
    assert list(project.instances) == list(ja.Group(job)) and job.status == "done"


def test_a_folder_that_is_gone_is_named_as_the_cause(project, model, repo):
    model.on("Job", [write_file("a.py", "A = 2\n")])
    job = project.spawn("Job").wait()
    away = repo.rename(repo.with_name("away"))
    for attempt in (job.merge, job.diff, lambda: job.send("More")):
        with pytest.raises(ja.Refused, match=r"folder.*is gone"):
            attempt()
    away.rename(repo)
    assert job.merge().files == ["a.py"]


def test_a_branch_is_free_as_soon_as_its_instance_is_merged(project, model, repo):
    model.on("Job", [write_file("a.py", "A = 2\n")])
    project.spawn("Job").wait().switch("fix/a", create=True).merge()
    project.switch("fix/a")
    assert git(repo, "branch", "--show-current") == "fix/a"


def test_public_names_have_help_and_tab_offers_no_machinery(project):
    project.spawn("Job", name="mine").wait()
    assert all(getattr(ja, name).__doc__ for name in ja.__all__)
    assert {"spawn", "max_parallel"} <= set(dir(project)) and "trait_names" not in dir(project)
    assert project._ipython_key_completions_() == ["mine"]
