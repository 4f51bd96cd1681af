import pytest
from repos import commit, write
from tool_calls import deny

from jupyter_agents.core.errors import ToolError
from jupyter_agents.workspace.commands.sandbox import sandbox_problem


def test_a_command_reports_its_output_and_its_end(writer):
    result = writer.call("run_command", command="cat a.py; echo oops >&2; exit 3")
    assert (result.content, result.is_error) == ("A = 1\noops\n[exit code 3]", True)
    assert result.display["exit_code"] == 3
    assert writer.run_command(command="true") == "[exit code 0]"
    assert "Stopped after 0.2 seconds" in writer.run_command(command="sleep 30", timeout=0.2)


def test_a_bad_or_denied_command_never_runs(writer):
    writer.decide = deny
    for arguments in [{}, {"timeout": 0}, {"timeout": 10**6}, {"command": " "}, {"command": "\0"}]:
        with pytest.raises(ToolError):
            writer.run_command(**{"command": "touch made"} | arguments)
    assert len(writer.actions) == 1
    assert not (writer.root / "made").exists()


def test_without_a_sandbox_the_request_names_the_live_inputs(start, repo):
    commit(repo, {".gitignore": "data/\n"})
    write(repo, {"data/x.csv": "1\n"})
    writer = start(repo, path_scope=("docs",), wait=False)
    writer.run_command(command="true")
    assert writer.actions[0].risks == ("unsandboxed",)
    assert "data" in writer.actions[0].note


@pytest.mark.skipif(sandbox_problem() is not None, reason="needs a sandbox")
def test_in_a_sandbox_only_leaving_it_is_a_risk(start, repo):
    writer = start(repo, sandbox=True)
    command = f"touch {repo}/made"
    writer.run_command(command=command)
    writer.run_command(command=command, network=True)
    assert not (repo / "made").exists()
    writer.run_command(command=command, outside_sandbox=True)
    assert (repo / "made").exists()
    assert [action.risks for action in writer.actions] == [(), ("network",), ("leave_sandbox",)]


def test_what_a_check_writes_is_not_saved(writer):
    writer.run_command(command="touch kept")
    assert writer.runner.run(writer.workspace.check("touch litter", timeout=30)).exit_code == 0
    assert [file.path for file in writer.runner.run(writer.workspace.save()).files] == ["kept"]


def test_python_keeps_its_state_between_calls(writer):
    writer.runner.run(writer.workspace.python("from a import A", timeout=60))
    (output,) = writer.runner.run(writer.workspace.python("print(A + 1)", timeout=60))
    assert output["text"] == "2\n"
