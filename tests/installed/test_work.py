import shlex
import sys
from dataclasses import dataclass

import pandas as pd
import pytest
from acp_agent import scripted
from scripts import until, write_file

import jupyter_agents as ja

BUMP = scripted("say('Looking.'); edit('a.py', 'A = 2\\n'); say('Changed '); say('`a.py:1`.')")


def test_its_work_is_logged_like_ours_and_merged(p, repo):
    instance = p.spawn("Bump A", agent=BUMP).wait()
    assert (instance.status, instance.report) == ("done", "Changed `a.py:1`.")
    assert "agent: Looking.\n  edit_file a.py" in instance.pull("outline")
    assert ja.Group([instance]).citations.valid.tolist() == [True]
    row = instance.df.iloc[0]
    assert (row.model, row.files_changed) == ("small", 1)
    assert pd.isna(row.cost) and instance.cost is None
    assert (repo / "a.py").read_text() == "A = 1\n"
    instance.merge()
    assert (repo / "a.py").read_text() == "A = 2\n"


def test_commands_ask_and_a_note_reaches_the_agent(p):
    script = "say(prompt if 'not allowed' in prompt else str(run(['rm', 'a b'])))"
    instance = p.spawn("Tidy", agent=scripted(script))
    (request,) = until(lambda: p.requests)
    assert instance.status == "needs_you" and request.summary.endswith(": rm 'a b'")
    request.deny("Keep it.")
    assert "Keep it." in instance.wait().report


def test_an_edit_request_shows_the_diff(p):
    p.ask = "always"
    instance = p.spawn("Bump A", agent=BUMP)
    (request,) = until(lambda: p.requests)
    assert "-A = 1\n+A = 2" in request.summary
    request.approve()
    assert "+A = 2" in str(instance.wait().diff())


def test_rules_and_scope_decide_what_it_asks(p, repo):
    p.allow = ["run_command(pytest *)", "run_command(curl *)"]
    p.deny = ["edit_file(docs/**)", "network(curl *)"]
    script = f"""
        edits = [edit(name, 'x') for name in ('a.py', 'b.py', 'docs/notes.md', '{repo}/a.py')]
        say(str([*edits, run('pytest -q'), run('curl x')]))
    """
    instance = p.spawn("Try", agent=scripted(script), path_scope=["a.py", "docs"]).wait()
    assert instance.report == str([True, False, False, False, True, False])


def test_it_is_never_granted_anything_for_good(project):
    script = "request(begin('execute', 'ls'), ['allow_always']); say(input())"
    assert '"cancelled"' in project.spawn("Try", agent=scripted(script)).wait().report


def test_changes_outside_the_scope_are_not_merged(p, repo):
    script = "[Path(name).write_text('x') for name in ('a.py', 'b.py')]; say('Done.')"
    merged = p.spawn("Try", agent=scripted(script), path_scope="a.py").wait().merge()
    assert list(merged.files) == ["a.py"] and (repo / "b.py").read_text() == "B = 1\n"


def test_a_failing_check_goes_back_to_it(p):
    script = "edit('a.py', 'good' if 'check failed' in prompt else 'bad'); say('Done.')"
    instance = p.spawn("Fix", agent=scripted(script), check="grep good a.py").wait()
    assert instance.check_passed
    assert instance.events.query("kind == 'check'").exit_code.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "continues"),
    [
        ({"loads": True}, True),
        ({}, False),
        ({"loads": True, "refuses": {"session/load": 1}}, False),
    ],
)
def test_a_follow_up_continues_the_session_or_retells_it(p, options, continues):
    script = "edit('a.py', 'x'); say(f'{loaded} {prompt}' if 'More' in prompt else 'First answer')"
    instance = p.spawn("The brief", agent=scripted(script, **options)).wait()
    instance.send("More")
    report = instance.wait().report
    if continues:
        assert report == "True More"
    else:
        assert report.startswith("False The brief") and "First answer" in report


def test_a_message_sent_while_it_works_is_answered(p):
    instance = p.spawn("Work", agent=scripted("say(prompt) if 'More' in prompt else run('ls')"))
    (request,) = until(lambda: p.requests)
    instance.send("More")
    request.approve()
    assert instance.wait().report.endswith("More")


def test_it_resumes_after_the_kernel_went(repo):
    script = """
        if 'interrupted' not in prompt:
            edit('a.py', 'kept'); begin('execute', 'make', status='in_progress'); hang()
        say('Finished.')
    """
    with ja.Project(repo) as p:
        instance = p.spawn("Build", agent=scripted(script, loads=True))
        until(lambda: "run_command make" in instance.pull("outline"))
    with ja.Project(repo) as p:
        (instance,) = p.resume().wait()
        assert instance.report == "Finished." and "+kept" in str(instance.diff())
        assert "Outcome unknown" in instance.pull("messages")


def test_they_queue_without_holding_up_ours(project):
    project.max_installed, project.max_parallel = 1, 2
    group = project.map("Wait {}", range(3), agent=scripted("hang()"))
    until(lambda: group[0].status == "running")
    assert project.spawn("Ours").wait(60).status == "done"
    assert [instance.status for instance in group] == ["running", "queued", "queued"]
    project.max_installed, project.max_parallel = 2, 8
    until(lambda: group[1].status == "running")
    assert group[2].status == "queued"
    group.cancel()
    assert set(group.df.status) == {"cancelled"}


def test_it_works_beside_ours_in_a_run(project, model, repo):
    model.on("Bump B", [write_file("b.py", "B = 2\n"), "Done."])
    plan = [
        {"id": "theirs", "outcome": "Bump A", "agent": BUMP},
        {"id": "ours", "outcome": "Bump B", "depends_on": ["theirs"]},
    ]
    project.coordinate("Bump both", plan=plan).wait().merge()
    assert [(repo / name).read_text() for name in ("a.py", "b.py")] == ["A = 2\n", "B = 2\n"]


def test_returns_is_read_from_its_report(p):
    @dataclass
    class Count:
        files: int

    script = """
        value = 2 if 'no valid result' in prompt else 'many'
        say(f'Counted.\\n```json\\n{json.dumps({"files": value})}\\n```')
    """
    assert p.spawn("Count", agent=scripted(script), returns=Count).wait().value == Count(2)
    silent = p.spawn("Count", agent=scripted("say('No.')"), returns=Count).wait()
    assert "without a valid result" in silent.error


def test_a_model_is_chosen_from_those_it_offers(p):
    agent = scripted("say(model)")
    assert p.spawn("Go", agent=agent, model="large").wait().report == "large"
    assert "small, large" in p.spawn("Go", agent=agent, model="other").wait().error


def test_reported_cost_counts_against_the_limit(p):
    script = """
        tokens = {'totalTokens': 9, 'inputTokens': 7, 'outputTokens': 2}
        spent(0.5); spent(1.5, cumulativeUsage=tokens); spent(1.5); edit('a.py', 'x'); say('Done.')
    """
    instance = p.spawn("Spend", agent=scripted(script), spend_limit=1)
    (request,) = until(lambda: p.requests)
    assert request.kind == "spend" and instance.cost == 1.5
    request.approve()
    row = instance.wait().df.iloc[0]
    assert (row.status, row.cost, row.input_tokens, row.output_tokens) == ("done", 1.5, 7, 2)


def test_a_cost_of_zero_is_unknown(p):
    assert p.spawn("Go", agent=scripted("spent(0); say('Done.')")).wait().cost is None


@pytest.mark.parametrize("read_only", [False, True])
def test_its_answer_is_reused_only_while_the_project_is_unchanged(repo, read_only, request):
    if read_only:
        request.getfixturevalue("sandboxed")

    def ask():
        with ja.Project(repo) as p:
            agent = scripted("say(Path('b.py').read_text())")
            instance = p.spawn("Read", agent=agent, read_only=read_only).wait()
            return instance.id, instance.report

    assert ask() == ask()
    (repo / "b.py").write_text("B = 22\n")
    assert ask()[1] == "B = 22\n"


def test_agents_are_found_by_name(p, tmp_path, monkeypatch):
    program = tmp_path / "bin" / "gemini"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\nexec {shlex.join(scripted('say(prompt)'))}\n")
    program.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(program.parent))
        assert p.agents == ["gemini"]
        with pytest.raises(ja.Refused, match="npm install -g opencode-ai"):
            p.spawn("Go", agent="opencode")
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    instance = p.spawn("/data is slow", agent="gemini").wait()
    assert instance.report.startswith("Your task: /data is slow")
    assert instance.df.agent.tolist() == ["gemini"]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"agent": "opencod"}, ja.Refused, "Did you mean 'opencode'"),
        ({"agent": "goose acp"}, ja.Refused, "as a list"),
        ({"agent": ["./absent", "acp"]}, ja.Refused, "There is no program"),
        ({"agent": []}, ValueError, "takes a name"),
        ({"agent": 3}, TypeError, "list of strings"),
        ({"data": {"x": 1}}, ValueError, "data="),
        ({"tools": [shlex.quote]}, ValueError, "tools="),
        ({"team": "pair"}, ValueError, "team="),
        ({"model": "fast"}, ValueError, "tier"),
        ({"isolation": "shared", "path_scope": "a.py"}, ValueError, "agent="),
        ({"read_only": True}, ja.Refused, "Without a sandbox"),
    ],
)
def test_what_cannot_work_is_refused_at_the_call(p, options, error, words):
    p.sandbox = False
    p.team("pair")
    with pytest.raises(error, match=words):
        p.spawn("Go", **{"agent": BUMP} | options)
    assert not len(p.instances)


def test_a_missing_extra_names_its_package(p, monkeypatch):
    monkeypatch.setitem(sys.modules, "acp", None)
    with pytest.raises(ja.Refused, match="pip install 'agent-client-protocol"):
        p.spawn("Go", agent=BUMP)
