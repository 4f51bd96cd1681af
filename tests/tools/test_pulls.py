import asyncio
import shutil

import pytest
from github import URL, github
from repos import commit, git, write
from scripts import until, write_file

from jupyter_agents.core.errors import Error, Refused
from jupyter_agents.engine.commands import publishing
from jupyter_agents.testing import Turn
from jupyter_agents.views.feed import follow
from jupyter_agents.workspace.publishing.pulls import open_pull_request, refresh

pytestmark = pytest.mark.skipif(not shutil.which("gh"), reason="needs GitHub's gh")

LINES = "".join(f"line {n}\n" for n in range(20))
PRIVATE = "PRIVATE one\nPRIVATE two\nPRIVATE three\n"


@pytest.fixture
def host(monkeypatch, tmp_path):
    with github(monkeypatch, tmp_path / "gh") as host:
        yield host


@pytest.fixture
def remote(repo, tmp_path, host):
    commit(repo, {"long.txt": LINES})
    git(tmp_path, "init", "--bare", "remote.git")
    git(repo, "remote", "add", "origin", URL)
    git(repo, "config", "remote.origin.pushurl", str(tmp_path / "remote.git"))
    git(repo, "push", "origin", "main")
    return tmp_path / "remote.git"


def work_of(caller, command):
    assert caller.run_command(command=command) == "[exit code 0]"
    return caller.runner.run(caller.workspace.save())


def open_pull(root, work, title="Fix it", body=""):
    return asyncio.run(open_pull_request(root, work, title, body))


def branches(remote):
    return git(remote, "branch", "--format=%(refname:short)").split()


@pytest.mark.parametrize("isolation", ["worktree", "copy"])
def test_only_the_instances_changes_are_pushed(start, repo, remote, host, isolation):
    write(repo, {"long.txt": LINES + PRIVATE, "draft.py": PRIVATE, "b.py": PRIVATE})
    git(repo, "add", "b.py")
    work = work_of(start(repo, isolation=isolation), "sed -i 's/line 1$/fixed/' long.txt; rm a.py")
    head = commit(repo, {"b.py": "B = 2\n"})
    git(repo, "tag", "-am", "Mine", "private")
    git(repo, "config", "push.followTags", "true")
    before = git(repo, "status", "--porcelain=v2", "--branch"), git(repo, "branch")
    pull = open_pull(repo, work)
    assert (pull["state"], pull["url"]) == ("open", f"{URL}/pull/1")
    assert host.pulls[pull["url"]]["headRefName"] == pull["branch"]
    assert git(remote, "rev-parse", f"{pull['branch']}^") == head
    assert git(remote, "diff", "--numstat", head, pull["branch"]) == "0\t1\ta.py\n1\t1\tlong.txt"
    assert git(remote, "log", "-1", "--format=%an %s", pull["branch"]) == "Test Fix it"
    assert git(remote, "log", "--all", "-SPRIVATE") == git(remote, "tag") == ""
    assert (git(repo, "status", "--porcelain=v2", "--branch"), git(repo, "branch")) == before


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo more >> draft.py", "draft.py"),
        ("sed -i 's/PRIVATE two/PRIVATE 2/' long.txt", "long.txt"),
        ("mv draft.py moved.py", "draft.py"),
        ("cp short.txt copy.txt", "copy.txt"),
        ("sed 's/^/  /' draft.py >> a.py", "a.py"),
    ],
)
def test_work_that_holds_uncommitted_work_is_refused(start, repo, remote, host, command, named):
    write(repo, {"long.txt": LINES + PRIVATE, "draft.py": PRIVATE, "short.txt": "PRIVATE\n"})
    with pytest.raises(Refused, match=named):
        open_pull(repo, work_of(start(repo), command))
    assert branches(remote) == ["main"] and not host.pulls


def test_the_title_and_the_body_stay_text(start, repo, remote, host):
    git(repo, "switch", "-c", "feature")
    git(repo, "push", "origin", "feature")
    git(repo, "remote", "add", "upstream", "http://github.localhost/other/project")
    title, body = "--web $(touch made) `é`", '@/etc/hostname\n{owner} "$HOME"\n'
    pull = open_pull(repo / "docs", work_of(start(repo / "docs"), "touch new"), title, body)
    sent = host.pulls[pull["url"]]
    assert (sent["title"], sent["body"], sent["baseRefName"]) == (title, body, "feature")
    assert git(remote, "diff", "--name-only", "main", pull["branch"]) == "docs/new"


def test_trying_again_makes_no_second_branch_or_pull_request(start, repo, remote, host):
    work = work_of(start(repo), "touch new")
    host.down = True
    with pytest.raises(Error, match="was pushed, but"):
        open_pull(repo, work)
    host.down = False
    assert open_pull(repo, work, "One") == open_pull(repo, work, "Two")
    assert len(branches(remote)) == 2 and len(host.pulls) == 1


def test_what_cannot_be_opened_is_explained(start, repo, remote, monkeypatch, tmp_path):
    work = work_of(start(repo), "touch new")
    with pytest.raises(ValueError, match="title"):
        open_pull(repo, work, " ")
    write(repo, {".git/hooks/pre-push": "#!/bin/sh\necho found a key >&2; exit 1\n"})
    (repo / ".git/hooks/pre-push").chmod(0o755)
    with pytest.raises(Refused, match="found a key"):
        open_pull(repo, work)
    commit(repo, {"new": ""})
    with pytest.raises(Refused, match="already has"):
        open_pull(repo, work)
    git(repo, "remote", "remove", "origin")
    with pytest.raises(Refused, match="git remote add"):
        open_pull(repo, work)
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    with pytest.raises(Refused, match="install gh"):
        open_pull(repo, work)


def test_states_are_refreshed_in_one_call(repo, host, monkeypatch, tmp_path):
    pulls = {str(n): {"state": "open", "url": f"{URL}/pull/{n}", "branch": "b"} for n in range(5)}
    pulls["4"]["state"] = "merged"
    for n, state in {0: "OPEN", 1: "CLOSED", 2: "MERGED", 4: "CLOSED"}.items():
        host.pulls[f"{URL}/pull/{n}"] = {"state": state}
    fresh = asyncio.run(refresh(repo, pulls))
    assert [p["state"] for p in fresh.values()] == ["open", "closed", "merged", "open", "merged"]
    assert fresh["1"]["branch"] == "b" and len(host.queries) == 1
    host.down = True
    assert asyncio.run(refresh(repo, pulls)) == pulls
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert asyncio.run(refresh(repo, pulls)) == pulls


@pytest.mark.parametrize("options", [{}, {"isolation": "shared", "path_scope": "a.py"}])
def test_from_a_handle_to_the_table(project, model, remote, host, monkeypatch, options):
    model.on("Set A", [Turn("", write_file("a.py", "A = 2\n")), "PRIVATE report"])
    fix, idle = project.spawn("Set A to 2", **options).wait(), project.spawn("Look").wait()
    with pytest.raises(Refused, match="changed no files"):
        idle.pull_request()
    sent = host.pulls[fix.pull_request()]
    assert sent["title"] == "Set A to 2" and "PRIVATE" not in sent["body"]
    assert git(remote, "show", f"{sent['headRefName']}:a.py") == "A = 2"
    assert list(project.instances.df.pr) == ["open", "none"]
    asked, sent["state"] = len(host.queries), "MERGED"
    assert list(fix.df.pr) == ["open"] and len(host.queries) == asked
    monkeypatch.setattr(publishing, "REFRESH_SECONDS", 0)
    assert list(until(lambda: project.instances.where(pr="merged"))) == [fix]


def test_work_that_was_merged_here_counts_as_merged(project, model, remote, host):
    model.on("Set A", [Turn("", write_file("a.py", "A = 2\n"))])
    fix = project.spawn("Set A to 2").wait()
    fix.pull_request()
    with pytest.raises(Refused, match="is discarded"):
        fix.discard().pull_request()
    fix.restore().merge()
    assert list(fix.df.pr) == ["merged"]


def test_a_run_is_proposed_as_one(project, model, remote, host):
    for name in "ab":
        model.on(f"Empty {name}.py", [Turn("", write_file(f"{name}.py", ""))])
    plan = [{"id": name, "outcome": f"Empty {name}.py"} for name in "ab"]
    run = project.coordinate("Start over", plan=plan).wait()
    with pytest.raises(Refused, match=r"run\.pull_request"):
        run.instances[0].pull_request()
    branch = host.pulls[run.pull_request()]["headRefName"]
    assert git(remote, "diff", "--name-only", "main", branch).split() == ["a.py", "b.py"]


def test_an_open_view_refreshes_the_states(project, model, remote, host):
    model.on("Set A", [Turn("", write_file("a.py", "A = 2\n"))])
    fix = project.spawn("Set A to 2").wait()
    host.pulls[fix.pull_request()]["state"] = "CLOSED"

    async def watch():
        async for update in follow(project.engine, '{"view": "board"}'):
            if "closed" in str(update["data"]["sections"]):
                return True
        return None

    assert asyncio.run(asyncio.wait_for(watch(), 60))
