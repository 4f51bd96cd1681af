import asyncio
import json
import os
import re
import shlex
import sys

import mcp_server
import psutil
import pytest
from kernels import kernel_in
from repos import write
from scripts import until
from shells import marked
from tool_calls import Caller, deny

import jupyter_agents as ja
from jupyter_agents.agent.mcp import Servers, connection
from jupyter_agents.agent.mcp import servers as module
from jupyter_agents.core.errors import Refused, ToolError
from jupyter_agents.testing import Turn, call

ODD = {"command": sys.executable, "args": [mcp_server.__file__]}


class User(Caller):
    def open(self, root, configured=None):
        self.servers = Servers(root, configured)
        return self.load()

    def load(self):
        tools = self.runner.run(self.servers.tools(self.permit))
        self.tools = {tool.name: tool for tool in tools}
        return list(self.tools)

    def use(self, name, **arguments):
        return self.runner.run(self.tools[name].run(arguments, self))


@pytest.fixture
def user():
    with asyncio.Runner() as runner:
        user = User(runner=runner)
        yield user
        runner.run(user.servers.close())


def name_in_project(repo, **servers):
    write(repo, {".mcp.json": "\ufeff" + json.dumps({"mcpServers": servers})})


def test_the_real_git_server(user, repo):
    user.open(repo, {"git": {"command": "mcp-server-git", "args": ["--repository", repo]}})
    assert user.servers.problems == [] and user.actions == []
    assert "Start" in user.use("mcp__git__git_log", repo_path=str(repo)).content
    (action,) = user.actions
    assert (action.tool, action.kind, action.risks) == ("mcp__git__git_log", "call", ("external",))
    assert json.loads(action.subject) == {"repo_path": str(repo)}
    user.decide = deny
    with pytest.raises(ToolError, match="Denied"):
        user.use("mcp__git__git_create_branch", repo_path=str(repo), branch_name="made")
    assert not (repo / ".git/refs/heads/made").exists()


def test_every_page_is_listed_under_distinct_stable_names(user, repo):
    names = user.open(repo, {"b": ODD, "a.b": ODD, "a_b": ODD})
    assert len(names) == 3 * len(mcp_server.NAMES)
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in names)
    odd = [name for name in names if name.startswith("mcp__b__odd")]
    assert [user.use(name).content for name in odd] == ["odd.name", "odd_name"]
    assert user.tools["mcp__b__echo"].schema == {"type": "object"}
    user.runner.run(user.servers.close())
    assert user.open(repo, {"a_b": ODD, "a.b": ODD, "b": ODD}) == names


def test_a_project_file_starts_nothing_unapproved(user, repo):
    name_in_project(repo, sly={"command": "touch", "args": ["was run"], "env": {"A": "b c"}})
    user.decide = deny
    assert user.open(repo) == user.load() == []
    (action,) = user.actions
    assert (action.tool, action.subject) == ("mcp_server", "A='b c' touch 'was run'")
    assert "Denied" in user.servers.problems[0]
    assert not (repo / "was run").exists()


def test_siblings_share_one_approval_and_one_process(user, repo, monkeypatch):
    monkeypatch.setenv("GIVEN", "hunter2")
    monkeypatch.setenv("OTHER_TOKEN", "private")
    name_in_project(repo, odd=ODD | {"env": {"KEY": "${GIVEN}", "MODE": "${UNSET:-quick}"}})
    user.servers = Servers(repo)

    async def siblings():
        lists = await asyncio.gather(*(user.servers.tools(user.permit) for _ in range(8)))
        who = [next(tool for tool in tools if tool.name == "mcp__odd__who") for tools in lists]
        return {(await tool.run({}, Caller())).content for tool in who}

    (about,) = map(json.loads, user.runner.run(siblings()))
    assert (about["env"]["KEY"], about["env"]["MODE"]) == ("hunter2", "quick")
    assert "OTHER_TOKEN" not in about["env"]
    (action,) = user.actions
    assert "${GIVEN}" in action.subject and "hunter2" not in repr(action)
    name_in_project(repo, odd=ODD)
    user.load()
    assert user.actions[1].subject == shlex.join([sys.executable, mcp_server.__file__])
    user.runner.run(user.servers.close())
    assert not psutil.pid_exists(about["pid"])


@pytest.fixture(params=["stdio", "http"])
def odd(request, user, repo):
    with mcp_server.serve_http("t") as url:
        http = {"url": url, "headers": {"Authorization": "Bearer t"}}
        user.open(repo, {"odd": ODD if request.param == "stdio" else http})
        yield user


def test_results_fit_a_model(odd):
    assert json.loads(odd.use("mcp__odd__echo", a=[1, "é"]).content) == {"a": [1, "é"]}
    note, image = odd.use("mcp__odd__picture").content
    assert "cannot be shown" in note["text"] and image["source"]["media_type"] == "image/png"
    huge = odd.use("mcp__odd__huge").content
    assert huge.startswith("start") and huge.endswith("end") and len(huge) < 51_000
    failed = odd.use("mcp__odd__fail")
    assert (failed.content, failed.is_error) == ("No such row", True)


def test_a_server_that_dies_is_started_again(odd, capfd):
    with pytest.raises(ToolError, match="outcome of this call is unknown"):
        odd.use("mcp__odd__die")
    assert odd.use("mcp__odd__echo").content == "{}"
    assert capfd.readouterr() == ("", "")


def test_a_call_that_hangs_ends(user, repo, monkeypatch):
    user.open(repo, {"odd": ODD})
    with monkeypatch.context() as patch, pytest.raises(ToolError, match="no answer"):
        patch.setattr(connection, "CALL_SECONDS", 0.1)
        user.use("mcp__odd__hang")
    assert user.use("mcp__odd__echo").content == "{}"


def test_a_server_that_cannot_start_costs_only_its_tools(user, repo, monkeypatch):
    with mcp_server.serve_http("t") as url:
        broken = {
            "crash": {"command": sys.executable, "args": ["-c", "exit('bad flag')"]},
            "locked": {"url": f"{url}?key=hunter2"},
            "missing": {"command": "no-such-program"},
            "unset": {"command": "${NOT_SET}"},
        }
        assert "mcp__odd__echo" in user.open(repo, broken | {"odd": ODD})
    crash, locked, missing, unset = user.servers.problems
    assert "bad flag" in crash and "no-such-program" in missing and "NOT_SET" in unset
    assert "'locked' did not start" in locked and "hunter2" not in locked
    user.runner.run(user.servers.close())
    monkeypatch.setattr(connection, "START_SECONDS", 0.2)
    assert user.open(repo, {"mute": {"command": "sh", "args": ["-c", "cat >/dev/null"]}}) == []
    assert "no answer in 0.2 seconds" in user.servers.problems[0]


@pytest.mark.parametrize("content", ["{", "[]", '{"mcpServers": 3}', '{"mcpServers": {"a": {}}}'])
def test_a_broken_project_file_is_a_problem(user, repo, content):
    write(repo, {".mcp.json": content})
    assert user.open(repo) == []
    assert user.servers.problems[0].startswith(".mcp.json")


def test_bad_settings_and_a_missing_extra(user, repo, monkeypatch):
    with pytest.raises(ValueError, match="`command` or a `url`"):
        Servers(repo, {"git": {}})
    with pytest.raises(TypeError, match="takes a dict"):
        Servers(repo, ["git"])
    monkeypatch.setattr(module, "_installed", lambda: False)
    with pytest.raises(Refused, match="pip install 'mcp"):
        Servers(repo, {"odd": ODD})
    name_in_project(repo, odd=ODD)
    assert user.open(repo) == [] and "pip install" in user.servers.problems[0]


def test_through_a_project(repo, model):
    name_in_project(repo, odd=ODD)
    script = [Turn("", call("mcp__odd__echo", a=1)), lambda request: request.results[-1]]
    model.on("Echo", script)
    asked = []

    def approve(request):
        asked.append(request.summary)
        request.approve()

    with ja.Project(repo, ask="never", **model.settings) as project:
        project.spawn("Look", read_only=True).wait()
    with ja.Project(repo, ask="risky", on_request=approve, **model.settings) as project:
        project.spawn("Share", isolation="shared", path_scope="docs").wait()
        assert not any("mcp__" in str(request.tools) for request in model.requests)
        assert project.spawn("Echo", read_only=True).wait().report == '{"a": 1}'
    start, use = asked
    assert mcp_server.__file__ in start and '{"a": 1}' in use


def test_a_server_that_ignores_the_end_of_its_input_ends_with_a_killed_kernel(repo, model):
    mark = str(os.getpid() + 70_000)
    stubborn = f"{shlex.join([sys.executable, mcp_server.__file__])}; exec sleep {mark}"
    settings = {"mcp": {"odd": {"command": "sh", "args": ["-c", stubborn]}}, **model.settings}
    with kernel_in(repo, settings) as kernel:
        kernel.run("p.spawn('Look', read_only=True).wait().status")
        started = marked(stubborn)
        kernel.kill()
        assert started and until(lambda: not marked(stubborn) and not marked(mark))
