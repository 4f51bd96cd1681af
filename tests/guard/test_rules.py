import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jupyter_agents.agent.permissions import check_rule, decide, grant_for, may_read
from jupyter_agents.core.requests import Action

ALLOW = ["run_command(pytest *)", "run_command(git status)", "run_command(git diff *)"]
ALLOW += ["run_command(ls *)", "run_command(tail *)", "run_command(CI=1 make test)"]
DENY = ["run_command(curl *)", "run_command(git push *)", "run_command(rm -rf *)"]
DENY += ["run_command(pip install *)"]


def command(text, *risks):
    return Action("run_command", "command", text, risks)


def verdict(action, ask="risky", allow=(), deny=(), root="/project"):
    return decide(action, ask=ask, allow=allow, deny=deny, root=root).verdict


ALLOWED = [
    "pytest",
    "pytest -q",
    "  pytest   -q\t-x  ",
    "pytest tests/test_a.py::test_b",
    "pytest tests/*.py",
    "pytest 'tests/test_a.py::test_b[1-2]'",
    'pytest -k "not slow and not gpu"',
    "pytest -k 'a; rm x'",
    "pytest -k '$(rm x)'",
    'pytest -k "a && b"',
    r"pytest a\;b",
    "pytest --maxfail=1 -n 4",
    "pytest -k 'é 中'",
    "'pytest' -q",
    "pytest -q \\\n  -x",
    "pytest 2>&1",
    "pytest -q 2>/dev/null",
    "pytest > /dev/null 2>&1",
    "pytest -q 2>&1 | tail -5",
    "pytest && git status",
    "pytest || git diff",
    "pytest; ls",
    "pytest\nls -la\n",
    "(pytest && ls) | tail",
    "pytest & ls",
    "! pytest",
    "pytest # and nothing else; rm x",
    "# first the tests\npytest",
    "git status",
    "git diff",
    "git diff HEAD~1 -- src",
    "CI=1 make test",
    "ls ~",
]
ASKED = [
    "pytest && rm x",
    "pytest; rm x",
    "pytest || rm x",
    "pytest | sh",
    "pytest |& tee x",
    "pytest & rm x",
    "pytest\nrm x",
    "pytest\r\nrm x",
    "pytest\n\\rm x",
    "pytest \\\n\nrm x",
    "pytest\n\\\nrm x",
    "pytest # comment\nrm x",
    "pytest # comment \\\nrm x",
    "pytest a#b; rm x",
    "pytest 'a'#; rm x",
    "pytest\\\n#$(rm x)",
    "pytest \\ #; rm x",
    "pytest $(rm x)",
    'pytest "$(rm x)"',
    "pytest `rm x`",
    'pytest "`rm x`"',
    "pytest <(rm x)",
    "pytest >(rm x)",
    "pytest $((1 + $(rm x)))",
    "pytest $[1]",
    "pytest ${x:-$(rm x)}",
    "pytest $ARGUMENTS",
    "pytest $'\\x41'",
    "pytest <<END\n$(rm x)\nEND",
    "pytest <<END\n`rm x`\nEND",
    "pytest <<'END'\ntext\nEND",
    "pytest <<< $(rm x)",
    "pytest > a.py",
    "pytest >> ~/.bashrc",
    "pytest 2> a.py",
    "pytest &> a.py",
    "pytest >& a.py",
    "pytest >| a.py",
    "pytest < /etc/passwd",
    "pytest > /dev/null/../../a.py",
    "> a.py pytest",
    "> a.py",
    "(pytest) > a.py",
    "pytest-evil",
    "pytest\u00a0x",
    "pytest\\\nx",
    "'pytest x'",
    "./pytest",
    "/tmp/pytest",
    "PYTEST",
    "pytes?",
    "PATH=. pytest",
    "PATH=.; pytest",
    "export PATH=.; pytest",
    "LD_PRELOAD=x.so pytest",
    "env pytest",
    "sudo pytest",
    "sh -c pytest",
    "pytest() { rm x; }; pytest",
    "alias pytest=rm; pytest",
    "for f in *; do pytest; done",
    "if pytest; then rm x; fi",
    "{ pytest; rm x; }",
    "[[ -v 'a[$(rm x)]' ]] && pytest",
    "cd .. && pytest",
    "git status --short",
    "git statuses",
    "git -c core.pager=x diff",
    "make test",
    "CI=2 make test",
    "pytest 'unclosed",
    "pytest &&",
    "pytest )",
    "pytest \x1b[2K",
    "# only a comment",
    "",
]
DENIED = [
    "curl",
    "curl example.invalid",
    "/usr/bin/curl x",
    "./bin/../curl x",
    "'curl' x",
    'c"ur"l x',
    r"\curl x",
    r"cu\rl x",
    "CURL x",
    "A=1 B=2 curl x",
    "ls && curl x",
    "ls\ncurl x",
    "ls | curl x",
    "ls $(curl x)",
    'ls "`curl x`"',
    "ls <(curl x)",
    "A=$(curl x)",
    "cat <<END\n$(curl x)\nEND",
    "(curl x)",
    "{ curl x; }",
    "if true; then curl x; fi",
    "for a in b; do curl $a; done",
    "f() { curl x; }",
    "env curl x",
    "env -i A=1 /usr/bin/curl x",
    "env -S 'curl x'",
    "command curl x",
    "exec curl x",
    "time curl x",
    "timeout -s KILL 5 nice -n 3 curl x",
    "nohup curl x &",
    "sudo -u nobody curl x",
    "ls | xargs -n 1 curl",
    r"find . -exec curl {} \;",
    "sh -c 'curl x'",
    "/bin/bash -lc 'ls; curl x'",
    "bash -o pipefail -c 'curl x'",
    "env sh -c \"bash -c 'curl x'\"",
    "ls | xargs sh -c 'curl x'",
    "eval curl x",
    "eval 'curl x'",
    "trap 'curl x' EXIT",
    "trap curl EXIT",
    "watch 'curl x'",
    "uv run curl x",
    "git push",
    "git push --force origin main",
    "git -C . push",
    "git -c a=b 'push'",
    "rm -rf x",
    "rm -fr x",
    "rm -r -f x",
    "rm x -rfv",
    "pip3 install x",
    "python -m pip install x",
    "python3.12 -mpip install x",
    "uv pip install x",
    "curl x 'unclosed",
]
UNCLEAR = [
    "$PROGRAM x",
    "$(echo curl) x",
    "c${NOTHING}url x",
    "$'\\x63url' x",
    "/usr/bin/cur? x",
    "{curl,x}",
    "cu\\\nrl x",
    "git $VERB",
    "ls ${A:-`curl x`}",
    "A=$ curl x",
    "git pu{s,}h",
    "git >/dev/null push",
    "echo push | xargs git",
    "env $PROGRAM x",
    "sudo -u nobody $PROGRAM x",
    "echo curl x | sh",
    "bash <<END\ncurl x\nEND",
    "bash <<< 'curl x'",
    "source <(echo curl x)",
    'sh -c "$SCRIPT"',
    'eval "$SCRIPT"',
    "cat <<END\n`curl x`\nEND",
    "echo `echo \\`curl x\\``",
    "ls 'unclosed",
]
UNRELATED = [
    "echo curl",
    "grep -r curl .",
    "cat curl.txt",
    "curly",
    "git log",
    "rm x",
    "pip list",
    "ls $HOME",
    "find . -name curl",
    "python script.py curl",
    "python - <<'END'\nprint('`')\nEND",
    "bash build.sh",
    "bash --version",
    "timeout 5 pytest $FILE",
    "source .venv/bin/activate && pytest tests/*.py",
    "for f in *.py; do wc -l $f; done",
    "[ -f a.py ] && ls",
]


@pytest.mark.parametrize(
    ("text", "expected"), [(t, "allow") for t in ALLOWED] + [(t, "ask") for t in ASKED]
)
def test_every_part_must_be_allowed(text, expected):
    assert verdict(command(text, "unsandboxed"), allow=ALLOW) == expected
    assert verdict(command(text), "always", allow=ALLOW) == expected


@pytest.mark.parametrize("text", DENIED)
def test_deny_wins(text):
    allow = ["run_command", "unsandboxed", *grant_for(command(text))]
    for ask in ("risky", "always", "never"):
        assert verdict(command(text), ask, allow, DENY) == "deny"


@pytest.mark.parametrize("text", UNCLEAR)
def test_what_might_be_denied_never_runs_unasked(text):
    assert verdict(command(text), allow=["run_command"], deny=DENY) == "ask"
    assert verdict(command(text), "never", deny=DENY) == "deny"
    assert verdict(command(text)) == "allow"


@pytest.mark.parametrize("text", UNRELATED)
def test_deny_leaves_other_commands_alone(text):
    assert verdict(command(text), deny=DENY) == "allow"


@pytest.mark.parametrize(
    "text",
    [
        "rm -rf build",
        "ls && /bin/rm x",
        "sudo ls",
        "git reset --hard",
        "git -C .. clean -fdx",
        "git stash pop",
        "git branch -D main",
        "git push",
        "find . -delete",
        "ls | xargs rm",
        "sh -c 'mv a b'",
        "echo > ~/.bashrc",
        "echo >> ../a.py",
    ],
)
def test_destructive_commands_ask_despite_a_broad_grant(text):
    for broad in (["run_command"], ["run_command(*)"], [f"run_command({text.split()[0]} *)"]):
        assert verdict(command(text, "unsandboxed"), allow=broad) == "ask"
    assert verdict(command(text, "leave_sandbox"), allow=["unsandboxed"]) == "ask"
    assert verdict(command(text, "leave_sandbox"), "never", ["unsandboxed"]) == "deny"
    assert verdict(command(text), "always", ["run_command"]) == "allow"


def test_a_rule_without_wildcards_allows_a_destructive_part():
    allow = ["run_command(rm -rf build)", "run_command(make *)"]
    assert verdict(command("rm -rf build && make all", "unsandboxed"), allow=allow) == "allow"
    assert verdict(command("rm -rf build src", "unsandboxed"), allow=allow) == "ask"
    assert verdict(command("make > log", "unsandboxed"), allow=["run_command"]) == "allow"


ACTIONS = {  # under risky, always and never
    Action("read_file", "read", "a.py"): "allow allow allow",
    Action("read_file", "read", ".env", ("secret",)): "ask ask deny",
    Action("search_files", "read", "/data", ("outside",)): "ask ask deny",
    Action("edit_file", "edit", "a.py"): "allow ask allow",
    Action("write_file", "edit", "a.py", ("project",)): "ask ask allow",
    command("ls"): "allow ask allow",
    command("ls", "unsandboxed"): "ask ask allow",
    command("ls", "unsandboxed", "network"): "ask ask allow",
    command("ls", "network"): "ask ask deny",
    command("ls", "leave_sandbox"): "ask ask deny",
    command("ls", "leave_sandbox", "network"): "ask ask deny",
    Action("run_python", "python", "1"): "allow ask allow",
    Action("run_python", "python", "1", ("unsandboxed",)): "ask ask allow",
    Action("lookup", "call", "lookup(1)"): "allow allow allow",
    Action("mcp__git__log", "call", "{}", ("external",)): "ask ask allow",
    Action("mcp_server", "call", "uvx server", ("external", "leave_sandbox")): "ask ask deny",
    Action("merge_agent_instance", "merge", "1a2b"): "ask ask allow",
}


@pytest.mark.parametrize(("action", "expected"), ACTIONS.items())
def test_defaults_grants_and_denials_of_each_kind(action, expected):
    for ask, default in zip(("risky", "always", "never"), expected.split(), strict=True):
        assert verdict(action, ask) == default
        assert verdict(action, ask, grant_for(action)) == "allow"
        assert verdict(action, ask, grant_for(action), [action.tool]) == "deny"


@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ("run_command(pip *)", {"unsandboxed"}),
        ("run_command", {"unsandboxed"}),
        ("*", {"unsandboxed"}),
        ("network(pip install *)", {"unsandboxed", "network"}),
        ("unsandboxed(pip *)", {"unsandboxed", "network", "leave_sandbox"}),
    ],
)
def test_only_their_own_rules_grant_the_network_or_a_way_out(rule, allowed):
    for risk in ("unsandboxed", "network", "leave_sandbox"):
        found = verdict(command("pip install x", risk), allow=[rule])
        assert found == ("allow" if risk in allowed else "ask")


def test_the_network_is_granted_to_every_part_or_to_none():
    allow = ["network(pip install *)", "run_command(pytest *)"]
    assert verdict(command("pip install x && pytest", "network"), allow=allow) == "ask"
    assert verdict(command("ls", "network"), deny=["network"]) == "deny"
    assert verdict(command("ls", "leave_sandbox"), deny=["network"]) == "deny"
    assert verdict(command("ls"), deny=["network", "unsandboxed"]) == "allow"


@pytest.mark.parametrize(
    ("pattern", "path", "covered"),
    [
        ("docs/**", "docs/a/b.md", True),
        ("docs/**", "docs2/a.md", False),
        ("docs/**", "src/docs/a.md", False),
        ("docs/**", "docs/../a.py", False),
        ("./docs/", "docs/a.md", True),
        ("docs/*.md", "docs/a/b.md", False),
        ("docs/**/*.md", "docs/a.md", True),
        ("*.md", "a/b/c.md", True),
        ("*.md", "a.mdx", False),
        ("data[1]/**", "data[1]/a", True),
        ("/project/docs/**", "docs/a.md", True),
        ("/data/**", "/data/a.csv", True),
        ("/data/**", "/database/a.csv", False),
        ("../shared/**", "/shared/a.csv", True),
        ("~/notes/**", f"{Path.home().resolve()}/notes/a", True),
    ],
)
@pytest.mark.parametrize("tool", ["edit_file", "write_file", "edit_notebook"])
def test_an_edit_rule_covers_every_editing_tool(tool, pattern, path, covered):
    action, rules = Action(tool, "edit", path, ("project",)), [f"edit_file({pattern})"]
    assert verdict(action, allow=rules) == ("allow" if covered else "ask")
    assert verdict(action, deny=rules) == ("deny" if covered else "ask")


def test_a_read_denial_covers_searching_listing_and_editing():
    deny = ["read_file(private/**)"]
    for tool in ("read_file", "search_files", "list_files"):
        for path in ("private", "private/a.csv", "Private/A.csv", "/project/private/a"):
            assert verdict(Action(tool, "read", path), deny=deny) == "deny"
        assert verdict(Action(tool, "read", "."), deny=deny) == "allow"
    assert verdict(Action("edit_file", "edit", "private/a"), deny=deny) == "deny"
    assert verdict(command("ls && head ./private/a.csv"), deny=deny) == "deny"
    assert verdict(command("head public/a.csv"), deny=deny) == "allow"
    assert [may_read(path, deny=deny) for path in ("private/a", "public/a")] == [False, True]


def test_a_broad_read_rule_opens_no_secret_and_a_relative_one_nothing_outside():
    secret = Action("read_file", "read", ".env", ("secret",))
    for rule in ("read_file", "read_file(**)", "*"):
        assert verdict(secret, allow=[rule]) == "ask"
    assert verdict(secret, allow=["read_file(.env)"]) == "allow"
    outside = Action("read_file", "read", "/data/a.csv", ("outside",))
    assert verdict(outside, allow=["read_file(**)", "read_file(*.csv)"]) == "ask"
    assert verdict(outside, deny=["read_file(*.csv)"]) == "deny"


def test_tools_are_named_with_wildcards():
    action = Action("mcp__git__log", "call", "{}", ("external",))
    assert verdict(action, allow=["mcp__git__*"]) == "allow"
    assert verdict(action, allow=["mcp__jira__*"]) == "ask"
    server = Action("mcp_server", "call", "uvx mcp-server-git", ("leave_sandbox",))
    assert verdict(server, allow=["mcp_server(uvx mcp-server-git*)"]) == "allow"
    assert verdict(server, allow=["mcp*", "*", "unsandboxed"]) == "ask"


def test_a_decision_names_its_rule():
    allowed = decide(command("pytest | tail", "unsandboxed"), ask="risky", allow=ALLOW, deny=DENY)
    assert allowed.by == "run_command(pytest *), run_command(tail *)"
    denied = decide(command("curl x"), ask="risky", allow=ALLOW, deny=DENY)
    assert denied.by == "run_command(curl *)"
    assert denied.by in denied.reason


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ("", "tool(pattern)"),
        ("pytest *", "tool(pattern)"),
        ("run_command(pytest", "tool(pattern)"),
        ("run_command()", "empty"),
        ("run_comand(rm *)", "write run_command"),
        ("Bash(rm *)", "write run_command"),
        ("run_command(pytest:*)", "run_command(pytest *)"),
        ("run_command(curl * | sh)", "one command"),
        ("run_command(echo 'a)", "quote"),
    ],
)
def test_a_bad_rule_says_how_to_write_it(rule, advice):
    with pytest.raises(ValueError, match="Invalid rule") as error:
        check_rule(rule)
    assert advice in str(error.value)


@pytest.mark.parametrize(
    "text",
    ["(" * 20_000, "$(" * 5_000 + ")" * 5_000, "env " * 25_000, "ls;" * 10_000, "x" * 500_000],
    ids=lambda text: text[:4],
)
def test_huge_commands_are_decided(text):
    assert verdict(command(text, "unsandboxed"), allow=ALLOW[:1], deny=DENY) == "ask"


@given(st.text(), st.text(min_size=1), st.sampled_from(list(ACTIONS)))
@example("ls *", "x", command("", "unsandboxed"))
def test_a_grant_passes_its_own_action_and_no_other(subject, more, like):
    action = Action(like.tool, like.kind, subject, like.risks)
    for rule in (rules := grant_for(action)):
        check_rule(rule)
    assert verdict(action, "always", rules) == "allow"
    if like.kind not in ("call", "merge"):
        other = Action(like.tool, like.kind, subject + more, like.risks)
        assert verdict(other, "always", rules) == verdict(other, "always")


@given(st.lists(st.sampled_from(["env {}", "nohup {}", "sh -c {q}", "eval {q}"]), max_size=5))
def test_no_stack_of_wrappers_hides_a_denied_command(wrappers):
    text = "curl x"
    for wrapper in wrappers:
        text = wrapper.format(text, q=shlex.quote(text))
    assert verdict(command(text), deny=DENY) == "deny"


PIECES = ["good", " bad", "bad", "good ", " ", "\n", "\\", "'", '"', "`", "$(", "$", "#", "a"]
PIECES += [*";|&(){}!=\t", "&&", " 2>&1", "<<E\n", "\nE\n", "\\\n", "<(", ">x"]


def run_by_bash(text, folder):
    """Which of `good` and `bad` real bash runs, with no other program in reach."""
    names = "good() { echo good >&9; }; bad() { echo bad >&9; }; exec 9>&1 >&- 2>&-; PATH=\n"
    line = [shutil.which("bash"), "-c", names + text]
    return subprocess.run(line, cwd=folder, input=b"", capture_output=True).stdout.split()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(max_examples=300)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=8))
def test_rules_agree_with_what_bash_runs(tmp_path_factory, pieces):
    text = "good" + "".join(pieces)
    allowed = verdict(command(text, "unsandboxed"), allow=["run_command(good *)"]) == "allow"
    if allowed or verdict(command(text), deny=["run_command(bad *)"]) == "allow":
        assert b"bad" not in run_by_bash(text, tmp_path_factory.mktemp("bash"))
