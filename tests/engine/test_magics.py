import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell
from scripts import run_command, until, write_file

import jupyter_agents as ja
from jupyter_agents.magics.body import briefs
from jupyter_agents.magics.parser import VERBS, parse
from jupyter_agents.testing import call


@pytest.fixture
def shell(project, tmp_path):
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path))
    shell.run_cell("%load_ext jupyter_agents")
    ja.use(project)
    yield shell
    shell.history_manager.end_session()
    InteractiveShell.clear_instance()


@pytest.fixture
def cell(shell):
    def cell(code):
        result = shell.run_cell(code, store_history=True)
        result.raise_error()
        return result.result

    return cell


def test_the_main_job(cell, model, repo):
    model.on("Fix", [write_file("docs/x.md", "x"), "Fixed.", "Again."])
    fix = cell('%%agents spawn -o fix --scope docs --check "test -f docs/x.md"\nFix {this} $now?\n')
    assert cell("%agents await fix").check_passed
    assert model.requests[0].opening.startswith("Fix {this} $now?")
    assert cell("%agents pull fix") == "Fixed." and "docs/x.md" in str(
        cell(f"%agents diff {fix.id}")
    )
    cell("%agents send fix What's --next?")
    assert fix.wait().report == "Again." and model.requests[-1].last == "What's --next?"
    assert cell("%agents merge fix").files == ["docs/x.md"]
    assert cell("%agents list").status.tolist() == ["merged"]


@pytest.mark.parametrize(
    "code",
    [
        '%agents spawn --read-only Why isn\'t it "so"?',
        '%agents spawn --read-only\nWhy isn\'t it "so"?',
        '%%agents spawn --read-only Why isn\'t it "so"?',
        '\n%%agents spawn --read-only\r\nWhy isn\'t it "so"?\r\n',
        'x = 1\n%agents spawn --read-only Why isn\'t it "so"?\nx = 2',
    ],
)
def test_every_way_to_write_the_text(cell, project, model, code):
    cell(code)
    project.instances.wait()
    assert model.requests[0].opening == 'Why isn\'t it "so"?'


def test_options_may_follow_a_quoted_text():
    found = parse('spawn "Why -o?" -o job --read-only', "")
    assert (found["text"], found["bind"], found["read_only"]) == ("Why -o?", "job", True)
    assert parse("map rows 'Read {path}' --fresh", "")["words"] == ["rows"]
    for text in ('"Fix" is -o wrong', "Explain gcc -o out", '"ls" -l'):
        assert parse(f"spawn {text}", "")["text"] == text


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("spawn --check pytest Fix it", "Fix it"),
        ('spawn --check "pytest" fix it', "fix it"),
        ("spawn --check pytest -- fix it", "fix it"),
        ("spawn --check pytest --fresh fix it", "fix it"),
        ('spawn --check pytest "fix it"', '"fix it"'),
        ("spawn --check pytest 修复", "修复"),
        ('spawn --check pytest "Document the --model option"', '"Document the --model option"'),
        ("map --check pytest rows fix {x}", "fix {x}"),
        ("spawn --check pytest -- Explain --read-only", "Explain --read-only"),
        ("spawn --check pytest Why does --check make it slow", "Why does --check make it slow"),
    ],
)
def test_a_clear_line_is_not_taken_for_a_slip(line, text):
    found = parse(line, "")
    assert (found["check"], found["text"]) == ("pytest", text)


def test_a_quoted_value_may_hold_our_options():
    check = "ruff format --check . && pytest"
    assert parse(f'spawn --check "{check}"', "Fix it")["check"] == check


def test_python_around_a_line_magic_stays_python(cell):
    assert cell("%agents spawn -o job Do it\njob.wait().status") == "done"
    assert cell("text = '''\n%agents spawn Why?\n'''\ntext") == "\n%agents spawn Why?\n"


def test_a_body_with_parts_and_several_instances(cell, model):
    body = "One\nGoal: G\nsub_tasks:\n- a\n  more\n- b\ndone_when: D\n"
    body += "---\nTwo\n```\n---\ngoal: x\n```\n---\n"
    group = cell(f"%%agents spawn --read-only\n{body}").wait()
    one, two = sorted(request.opening for request in model.requests)
    assert len(group) == 2 and two == "Two\n```\n---\ngoal: x\n```"
    assert one == "One\n\nThe wider goal: G\n\nSteps:\n1. a more\n2. b\n\nDone when: D"


def test_map_task_and_coordinate(cell, shell, model):
    model.on("Count", [call("submit_result", value=3)])
    plan = [{"id": "a", "role": "docs", "outcome": "Write"}]
    shell.user_ns |= {"rows": pd.DataFrame({"x": [1, 2]}), "plan": plan}
    group = cell("%%agents map rows --returns int --read-only\nCount {x}")
    assert [one.value for one in group] == [3, 3]
    assert cell("%%agents task --read-only\nLook").wait().status == "done"
    assert cell("%%agents coordinate --plan plan --no-start\nGo").wait().status == "planned"
    assert cell("%agents list").kind.tolist() == ["instance", "instance", "task", "run"]


def test_approve_deny_cancel_and_config(cell, project, model):
    cell("%agents config ask=always max_parallel=3 spend_limit=None")
    assert (project.ask, project.max_parallel, project.spend_limit) == ("always", 3, None)
    assert model.api_key not in cell("%agents config")
    model.on("Run", lambda request: run_command(f"echo {request.opening[4]}{request.turn}"))
    a, b = cell("%agents spawn -o a Run a"), cell("%agents spawn -o b Run b")
    until(lambda: len(project.requests) == 2)
    with pytest.raises(ja.Refused, match="echo b0"):
        cell("%agents approve")
    cell("%agents approve a")
    cell("%agents deny b --note 'Not so'")
    until(lambda: {r.last.strip()[-6:] for r in model.requests} >= {"Not so"})
    cell("%agents cancel a b")
    assert a.status == b.status == "cancelled"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("%agents spwan Do it", "Did you mean 'spawn'"),
        ("%%agents spawn --scop docs\nDo it", "Did you mean '--scope'"),
        ("%%agents spawn", "empty"),
        ("%agents spawn --check", "expected one argument"),
        ('%%agents spawn --check "x\nDo it', "not closed"),
        ("%%agents spawn -o 1x\nDo it", "variable"),
        ("%%agents spawn --data nothing\nDo it", "nothing"),
        ("%%agents spawn --check python a.py\nDo it", "whether a.py belongs to --check"),
        ("%%agents spawn --check pytest -q\nDo it", "straight quotes"),
        ("%%agents spawn --check “python a.py”\nDo it", "straight quotes"),
        ("%agents spawn --check make test Do it", "straight quotes"),
        ("%%agents spawn —read-only\nDo it", "Write --read-only"),
        ("%agents spawn —read-only Do it", "Write --read-only"),
        ("%agents spawn Explain a.py --read-only", "Put --read-only before the text"),
        ('%agents spawn Fix it --check "pytest -q"', "Put --check before the text"),
        ("%agents spawn Fix it --scope a.py b.py", "Put --scope before the text"),
        ("%%agents spawn --goal Speed Up\nDo it", "straight quotes"),
        ("%%agents\nDo it", "%%agents spawn"),
        ("%agents merge", "Say which"),
        ("%agents diff nobody", "Unknown instance"),
        ("%agents config max_parallel", "SETTING=VALUE"),
    ],
)
def test_a_mistake_gets_one_line(shell, project, capsys, code, words):
    assert not shell.run_cell(code).success
    said = capsys.readouterr()
    assert words in said.err and "Traceback" not in said.out + said.err
    assert len(project.instances) == 0


def test_help_and_completion(cell, shell, capsys):
    cell("%agents")
    for verb in VERBS:
        cell(f"%agents {verb} --help")
    assert "--read-only" in capsys.readouterr().out
    cell("%agents spawn -o fixer Do it")

    def complete(line):
        with provisionalcompleter():
            return [line[: c.start] + c.text for c in shell.Completer.completions(line, len(line))]

    assert complete("%%agents coo") == ["%%agents coordinate"]
    assert complete("%agents spawn --rea") == ["%agents spawn --read-only"]
    assert complete("%agents spawn --role ex") == ["%agents spawn --role explore"]
    assert complete("%agents merge fi") == ["%agents merge fixer"]


@given(st.text(st.characters(exclude_characters="\n\r")).map(lambda text: f"x{text}".strip()))
def test_text_on_the_line_is_taken_literally(text):
    assert parse(f"spawn --read-only -o job {text}", "")["text"] == text


@given(st.lists(st.sampled_from(["a b", "- c", "goal: d", "sub_tasks:", "---", "```", "", " e"])))
def test_no_word_of_a_body_is_lost(lines):
    kept = str([list(brief.values()) for brief in briefs("\n".join(lines))])
    for word in ("a b", "c", "d"):
        assert kept.count(word) >= sum(line.endswith(word) for line in lines)
