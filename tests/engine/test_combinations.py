"""Follow-ups, dependencies, runs, undoing and edits by hand, in the orders that users mix them."""

import re
import threading

import pytest
from repos import commit, git, write
from scripts import run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call

SLOTS = "".join(f"{slot}=0\n# {slot}\n# {slot} again\n" for slot in "abcd")
KEEP_THEIRS = "sed -i.bak -e '/^<<<<<<</,/^=======/d' -e '/^>>>>>>>/d' f.txt && rm f.txt.bak"
HOLD = threading.Event()


def changed(text, settings):
    for slot, value in re.findall(r"(\w)=(\d)", settings):
        text = re.sub(rf"{slot}=\d", f"{slot}={value}", text)
    return text


def reply(request):
    """A message such as `Set a=1` is carried out in f.txt."""
    text = request.last if request.turn else request.opening.partition("\n")[0]
    if "Your change conflicts" in request.last:
        return run_command(KEEP_THEIRS)
    if edits := text.startswith("Set") and re.findall(r"(\w)=(\d)", text):
        script = ";".join(f"s/{slot}=./{slot}={value}/" for slot, value in edits)
        return run_command(f"sed '{script}' f.txt > new && mv new f.txt; echo {text[-4:]}")
    return Turn("Done.", hold=HOLD if text.startswith("hang") else None)


def values(folder):
    return " ".join(re.findall(r"\w=[1-9]", (folder / "f.txt").read_text()))


def edit(folder, settings):
    write(folder, {"f.txt": changed((folder / "f.txt").read_text(), settings)})


def team(project, *outcomes, **options):
    plan = [{"id": f"t{n}", "role": "implement", "outcome": o} for n, o in enumerate(outcomes)]
    return project.coordinate("Objective", plan=plan, **options).wait()


@pytest.fixture(autouse=True)
def slots(repo, model):
    commit(repo, {"f.txt": SLOTS})
    model.on("", reply)


@pytest.mark.parametrize("by_git", [False, True])
def test_the_first_of_two_merges_of_a_file_can_be_undone_and_made_again(project, repo, by_git):
    job = project.spawn("Set a=1").wait()
    first = job.merge()
    job.send("Set c=1").wait().merge()
    git(repo, "revert", "--no-edit", first.commit) if by_git else first.undo()
    assert values(repo) == "c=1"
    job.merge()
    assert values(repo) == "a=1 c=1"


def test_a_follow_up_to_merged_work_reaches_the_whole_chain(project):
    first = project.spawn("Set a=1").wait()
    first.merge()
    second = project.spawn("Set b=1", after=first.send("Set c=1"))
    assert values(project.spawn("Set d=1", after=second).wait().path) == "a=1 b=1 c=1 d=1"


def test_work_that_was_taken_back_reaches_no_later_dependent(project):
    first = project.spawn("Set a=1")
    second = project.spawn("Set b=1", after=first).wait()
    first.send("Set a=0").wait()
    assert values(project.spawn("Set c=1", after=second).wait().path) == "b=1 c=1"


def test_a_dependent_gets_edits_by_hand_and_a_merge_that_no_longer_stands(project, repo):
    first = project.spawn("Set a=1").wait()
    edit(first.path, "b=1")
    assert values(project.spawn("Set c=1", after=first).wait().path) == "a=1 b=1 c=1"
    first.merge()
    git(repo, "reset", "--hard", "HEAD~1")
    assert values(project.spawn("Set d=1", after=first).wait().path) == "a=1 b=1 d=1"


@pytest.mark.parametrize("how", ["part", "run"])
def test_a_dependent_is_not_given_again_what_is_merged_and_since_edited(project, repo, how):
    if how == "run":
        run = team(project, "Set a=1")
        first, _ = run.instances[0], run.merge()
    else:
        first = project.spawn("Set a=1").wait()
        write(first.path, {"more.txt": ""})
        first.merge(paths="f.txt")
    edit(repo, "a=7")
    assert values(project.spawn("Set b=1", after=first).wait().path) == "a=7 b=1"


def test_a_groups_diff_leaves_out_what_its_instances_only_built_on(project):
    second = project.spawn("Set b=1", after=project.spawn("Set a=1"))
    diff = str(ja.Group([second, project.spawn("Set d=1")]).wait().diff())
    assert re.findall(r"^\+(\w=1)", diff, re.M) == ["b=1", "d=1"]


def test_a_run_leaves_out_a_follow_up_that_was_cancelled(project, model, repo):
    run = team(project, "Set a=1", "Set b=1")
    second = run.instances[1].send("Set c=1 hang")
    until(lambda: model.requests[-1].last.startswith("hang"))
    second.cancel()
    second.discard()
    run.wait().retry().wait().merge()
    assert values(repo) == "a=1 b=1"


def test_commits_on_a_runs_branch_outlast_a_follow_up_and_are_merged(project, repo):
    run = team(project, "Set a=1")
    git(repo, "switch", run.branch)
    commit(repo, {"f.txt": changed(SLOTS, "a=1 d=1")})
    git(repo, "switch", "main")
    assert "+d=1" in run.diff()
    run.instances[0].send("Set b=1")
    run.wait().merge()
    assert values(repo) == "a=1 b=1 d=1"


def test_a_failed_check_of_a_run_can_be_mended_by_hand(project):
    run = team(project, "Set a=1", check="grep d=1 f.txt")
    edit(run.instances[0].path, "d=1")
    assert run.status == "failed" and run.retry().wait().check_passed
    edit(run.instances[0].path, "d=2")
    assert "+d=2" in run.diff() and run.check_passed is None


def test_a_conflicting_edit_by_hand_stops_a_runs_merge_but_not_its_diff(project, repo):
    run = team(project, "Set a=1", "Set b=1")
    edit(run.instances[0].path, "b=5")
    assert "+b=1" in run.diff()
    with pytest.raises(ja.MergeConflict, match="edit by hand"):
        run.merge()
    edit(run.instances[0].path, "b=0")
    run.merge()
    assert values(repo) == "a=1 b=1"


def test_a_run_that_conflicts_with_the_project_is_resolved_by_one_instance(project, repo):
    run = team(project, "Set a=1", "Set c=1")
    commit(repo, {"f.txt": changed(SLOTS, "a=7 d=7")})
    with pytest.raises(ja.MergeConflict, match="resolve"):
        run.merge()
    heir = run.resolve()
    assert run.resolve() == heir
    heir.wait().merge()
    assert values(repo) == "a=1 c=1 d=7" and run.status == "merged"
    assert run.merge().commit == heir.merge().commit
    run.instances[1].send("Set b=1")
    assert run.wait().merge().files == ["f.txt"] and values(repo) == "a=1 b=1 c=1 d=7"


def test_the_text_of_a_run_has_the_cost_of_its_instances(project):
    project.prices = {"middle": {"input": 1000, "output": 1000}}
    run = team(project, "Set a=1")
    assert run.cost > 1 and f"${run.cost:,.2f}" in repr(run)


@pytest.mark.parametrize("in_run", [False, True])
def test_a_rerun_merges_a_follow_up_only_if_the_script_does(repo, model, in_run):
    for merges_it in (False, False, True):
        with ja.Project(repo, ask="never", **model.settings) as project:
            job = team(project, "Set a=1") if in_run else project.spawn("Set a=1").wait()
            assert job.merge() == job.merge()
            (job.instances[0] if in_run else job).send("Set b=1")
            if job.wait() and merges_it:
                job.merge()
        assert values(repo) == ("a=1 b=1" if merges_it else "a=1")


def set_in_place(slot):
    return call("edit_file", path="f.txt", old=f"{slot}=0", new=f"{slot}=1")


def test_a_rewind_is_whole_after_the_user_has_committed_the_turn(project, model, repo):
    def merge(request):
        return call("merge_agent_instance", id=re.search(r"id: (\w+)", request.last)[1])

    start = call("spawn_agent_instance", outcome="Set a=1")
    model.on("Lead", [start, call("await_agent_instance"), merge, set_in_place("c")])
    task = project.task("Lead").wait()
    git(repo, "commit", "-am", "Keep it")
    assert values(repo) == "a=1 c=1" and task.rewind() == ["f.txt"]
    assert values(repo) == ""


def test_rewinding_goes_past_a_turn_that_changed_nothing(project, model, repo):
    model.on("Lead", [set_in_place("a"), "One.", "An answer.", set_in_place("b"), "Three."])
    task = project.task("Lead").wait().send("Why?").wait().send("More").wait()
    task.rewind()
    assert values(repo) == "a=1"
    task.rewind()
    assert values(repo) == ""


def test_without_git_a_deleted_file_does_not_come_back_from_a_spare_workspace(tmp_path, model):
    write(tmp_path / "plain", {"f.txt": SLOTS, "old.txt": "old"})
    model.on("Write", [write_file("new.txt", "new")])
    with ja.Project(tmp_path / "plain", ask="never", **model.settings) as project:
        project.spawn("Set a=1").wait().merge()
        until(lambda: [*project.engine.home.glob("spare/*/*")])
        (project.path / "old.txt").unlink()
        assert project.spawn("Write").wait().merge().files == ["new.txt"]


def test_undoing_a_rename_keeps_later_edits(project, model, repo):
    model.on("Move", [run_command("mv f.txt moved.txt")])
    merged = project.spawn("Move").wait().merge()
    commit(repo, {"moved.txt": changed(SLOTS, "b=7")})
    merged.undo()
    assert values(repo) == "b=7" and git(repo, "status", "-s") == ""


def test_an_undo_is_refused_whole_if_an_added_file_was_renamed(project, repo):
    job = project.spawn("Set a=1").wait()
    write(job.path, {"new.txt": "Some\nnew\nlines\n"})
    merged = job.merge(commit=False)
    (repo / "new.txt").rename(repo / "newer.txt")
    with pytest.raises(ja.Refused, match="moved"):
        merged.undo()
    assert values(repo) == "a=1"


@pytest.mark.parametrize("more", [{}, {"more.txt": "more"}], ids=["alone", "with more"])
def test_a_change_that_another_had_brought_is_merged_once_that_is_undone(project, repo, more):
    one, two = project.map("Set a=1 {}", ["one", "two"]).wait()
    write(two.path, more)
    one.merge()
    assert two.merge() == two.merge()
    one.undo()
    assert two.merge().files == ["f.txt"] and values(repo) == "a=1"


def test_work_that_takes_back_unmerged_work_waits_for_it(project, repo):
    first = project.spawn("Set a=1 b=1")
    second = project.spawn("Set a=0", after=first)
    apart = project.spawn("Set d=1", after=first).wait()
    with pytest.raises(ja.Refused, match=first.id):
        second.wait().merge()
    assert apart.merge().files == ["f.txt"]
    commit(repo, {"f.txt": changed(SLOTS, "b=7 d=1")})
    assert not ja.Group([first, second]).merge().merged.any()
    first.resolve().wait()
    assert ja.Group([first, second]).merge().merged.all() and values(repo) == "b=1 d=1"


def test_a_dependent_does_not_start_from_a_cancelled_follow_up(project, model):
    first = project.spawn("Set a=1")
    second = project.spawn("Set b=1", after=first).wait()
    first.send("Set c=1 hang")
    until(lambda: model.requests[-1].last.startswith("hang"))
    first.cancel()
    assert values(project.spawn("Set d=1", after=second).wait().path) == "a=1 b=1 d=1"


def test_a_runs_merge_names_what_its_instances_left_and_keeps_edits_through_a_discard(
    project, model, repo
):
    model.on("Stray", [run_command("echo 2 > a.py; echo 2 > b.py")])
    plan = [{"id": "t", "role": "implement", "outcome": "Stray", "path_scope": ["a.py", "f.txt"]}]
    run = project.coordinate("Objective", plan=plan).wait()
    edit(run.instances[0].path, "d=1")
    assert run.discard().restore().merge().out_of_scope == ["b.py"] and values(repo) == "d=1"


def test_what_a_dependent_removed_does_not_come_back_without_a_commit(project, model, repo):
    model.on("Add", [write_file("t.txt", "for now")])
    model.on("Remove", [run_command("rm t.txt; echo 2 > a.py")])
    first = project.spawn("Add")
    second = project.spawn("Remove", after=first).wait()
    for job in (first, second, first):
        job.merge(commit=False)
    assert not (repo / "t.txt").exists()


def test_a_run_never_moves_a_branch_that_the_user_has_checked_out(project, repo):
    run = team(project, "Set a=1")
    git(repo, "switch", tried := run.branch)
    edit(repo, "d=1")
    git(repo, "commit", "--all", "--amend", "--no-edit")
    run.instances[0].send("Set b=1")
    assert run.wait().branch != tried and git(repo, "status", "-s") == ""
    git(repo, "switch", "main")
    run.merge()
    assert values(repo) == "a=1 b=1 d=1"


def test_an_undone_edit_is_merged_again_into_the_file_that_a_follow_up_renamed(project, repo):
    job = project.spawn("Set a=1").wait()
    first = job.merge()
    job.send("Set d=1").wait()
    (job.path / "f.txt").rename(job.path / "moved.txt")
    job.merge()
    first.undo()
    job.merge()
    assert (repo / "moved.txt").read_text() == changed(SLOTS, "a=1 d=1")


def test_a_dependent_starts_from_a_follow_up_in_a_merged_run(project):
    run = team(project, "Set a=1")
    run.merge()
    member = run.instances[0].send("Set a=2")
    run.wait()
    assert values(project.spawn("Set b=1", after=member).wait().path) == "a=2 b=1"


def test_the_part_of_a_file_that_another_had_brought_is_merged_once_that_is_undone(project, repo):
    one, two = project.map("Set {}", ["a=1", "a=1 c=1"]).wait()
    one.merge()
    two.merge()
    one.undo()
    two.merge()
    assert values(repo) == "a=1 c=1"


def test_work_that_takes_back_an_unmerged_follow_up_waits_for_it(project):
    first = project.spawn("Set a=1").wait()
    first.merge()
    second = project.spawn("Set c=0", after=first.send("Set c=1")).wait()
    for attempt in (second.merge, second.resolve):
        with pytest.raises(ja.Refused, match=first.id):
            attempt()


def test_a_shared_instance_is_not_called_discarded_while_its_edits_are_elsewhere(
    project, model, repo
):
    model.on("Add", [write_file("new.txt", "New.\n")])
    job = project.spawn("Add", isolation="shared", path_scope="new.txt").wait()
    moved = (repo / "new.txt").rename(repo / "moved.txt")
    with pytest.raises(ja.Refused, match=r"in moved\.txt"):
        job.discard()
    moved.rename(repo / "new.txt")
    git(repo, "switch", "-c", "keep")
    commit(repo, {"new.txt": "New.\n"})
    git(repo, "switch", "main")
    with pytest.raises(ja.Refused, match="branch keep"):
        job.discard()
    git(repo, "switch", "keep")
    assert job.discard().status == "discarded" and not (repo / "new.txt").exists()
