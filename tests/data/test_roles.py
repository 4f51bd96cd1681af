import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import write

from jupyter_agents.core.role import Role
from jupyter_agents.store.roles import Roles, project_instructions
from jupyter_agents.store.roles.markdown import parse, render

OWN = ".jupyter-agents/roles"
PLAIN = """\
---
name: analyst
description: Use when: a table needs checking, as in #12
tools: read_file, run_python
model: fast
---

Compute, never guess.

---
Round to two places.
"""
ANALYST = Role(
    "analyst",
    "Use when: a table needs checking, as in #12",
    "Compute, never guess.\n\n---\nRound to two places.",
    ("read_file", "run_python"),
    "fast",
)


def test_built_in_roles(tmp_path):
    roles = {role.name: role for role in Roles(tmp_path).all()}
    assert set(roles) == {"explore", "implement", "debug", "test", "review", "security", "docs"}
    assert {name for name in roles if roles[name].read_only} == {"explore", "review", "security"}
    assert all(role.description and role.instructions for role in roles.values())


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\n\n" + PLAIN.replace("---\nname", "---  \n# ours\n\nName"),
        PLAIN.replace("read_file, run_python", "[read_file, 'run_python']  # enough"),
        PLAIN.replace(" read_file, run_python", "\n\t- read_file\n\t- run_python"),
        PLAIN.replace(" read_file, run_python", "\n- Read\n- run_python"),
        PLAIN.replace("read_file, run_python", "read_file run_python,"),
        PLAIN.replace("description: ", "description: >-\n  "),
        PLAIN.replace("checking, ", "checking,\n  "),
        PLAIN.replace("Use when", '"Use when').replace("#12", '#12"'),
        PLAIN.replace("name: analyst\n", "color: blue\nhooks:\n  model: x\n"),
        PLAIN.replace("model: fast", "model:Haiku\nenabled: Yes"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    write(tmp_path, {f"{OWN}/analyst.MD": text})
    assert Roles(tmp_path).get("Analyst") == ANALYST


@pytest.mark.parametrize(
    ("fields", "tools", "model"),
    [
        (
            "tools: Read, Grep, Glob, WebFetch\nmodel: sonnet",
            ("read_file", "search_files", "list_files"),
            "middle",
        ),
        ("tools: Edit, MultiEdit, Bash\nmodel: inherit", ("edit_file", "run_command"), None),
        ("tools: Read, Bash(git diff:*, git log:*)\nmodel: opus", ("read_file",), "strong"),
        ("tools: Read, Write\ndisallowedTools: Write", ("read_file",), None),
        ("tools: WebSearch\nmodel: local-7b", (), "local-7b"),
        ("tools: []", (), None),
        ("tools: *", None, None),
    ],
)
def test_claude_agents_are_mapped(tmp_path, fields, tools, model):
    write(tmp_path, {".claude/agents/team/helper.md": f"---\n{fields}\n---\nHelp."})
    role = Roles(tmp_path).get("helper")
    assert (role.tools, role.model) == (tools, model)


def test_denying_commands_denies_python_too():
    tools = parse("---\ndisallowedTools: Bash\n---", "x").tools
    assert "edit_file" in tools
    assert not {"run_command", "run_python"} & set(tools)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("Only prose.", "---"),
        ("---\ntools: [Read\n---", "brackets"),
        ("---\ntool: Read\n---", "Did you mean 'tools'"),
        ("---\ntools: read_fil\n---", "Did you mean 'read_file'"),
        ("---\ndescription: x\n  tools: Read\n---", "indent"),
        ("---\ntools: Read\ntools: Bash\n---", "twice"),
        ("---\nenabled: maybe\n---", "true or false"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        pytest.param("---\n---\n" + "x" * 300_000, "Shorten", id="huge"),
    ],
)
def test_a_broken_file_is_named_and_the_others_load(tmp_path, content, advice):
    write(tmp_path, {f"{OWN}/implement.md": content, f"{OWN}/analyst.md": PLAIN})
    roles = Roles(tmp_path)
    (problem,) = roles.problems()
    assert f"{OWN}/implement.md" in problem
    assert advice in problem
    assert roles.get("analyst") == ANALYST
    with pytest.raises(ValueError, match="cannot be used"):
        roles.get("implement")


def test_jupyters_checkpoints_and_readmes_are_not_roles(tmp_path):
    others = [".ipynb_checkpoints/analyst-checkpoint.md", "README.md", "._analyst.md"]
    write(tmp_path, {f"{OWN}/{name}": PLAIN for name in ["analyst.md", *others]})
    assert Roles(tmp_path).problems() == []


def test_saving_hides_and_removing_brings_back(tmp_path):
    roles = Roles(tmp_path)
    built_in = roles.get("review")
    roles.save(Role("review", enabled=False))
    with pytest.raises(ValueError, match="'review' is disabled"):
        roles.get("review")
    roles.remove("review")
    assert roles.get("review") == built_in
    with pytest.raises(ValueError, match="enabled=False"):
        roles.remove("review")
    with pytest.raises(ValueError, match="Did you mean 'review'"):
        roles.get("reveiw")


def test_saving_goes_to_the_roles_own_file_and_no_other(tmp_path):
    write(tmp_path, {f"{OWN}/checker.md": PLAIN})
    roles = Roles(tmp_path)
    roles.save(Role("checker", "New."))
    assert roles.get("analyst") == ANALYST
    assert roles.save(Role("analyst", "Edited.")).name == "checker.md"
    assert roles.get("checker").description == "New."


@pytest.mark.parametrize("name", ["../up", "a/b", "", ".hidden", "x" * 100])
def test_a_bad_name_writes_nothing(tmp_path, name):
    with pytest.raises(ValueError, match=r"[Nn]ame"):
        Roles(tmp_path).save(Role(name))
    assert not list(tmp_path.iterdir())


words = st.lists(st.sampled_from([*"ab:#'\"-|>[*~ \né\t", "---", "null", "\ntools: x"])).map(
    "".join
)


@given(words, words, st.none() | st.just(()) | st.just(("read_file", "lookup")), st.booleans())
def test_what_is_saved_is_what_loads(description, instructions, tools, switch):
    role = Role("r", description.strip(), instructions.strip(), tools, None, switch, not switch)
    assert parse(render(role), "other") == role


def test_a_role_shapes_its_instance_and_only_narrows(project, model, repo):
    role = PLAIN.replace("run_python", "write_file")
    write(repo, {f"{OWN}/analyst.md": role, "AGENTS.md": "Always use metres."})
    instance = project.spawn("Measure", role="analyst", read_only=True).wait()
    (repo / OWN / "analyst.md").unlink()
    instance.send("Again")
    assert instance.wait().status == "done"
    for request in model.requests:
        assert request.tools == ["read_file"]
        assert "haiku" in request.body["model"]
        assert "Compute, never guess." in request.opening
        assert "Always use metres." in str(request.body["system"])


def test_project_instructions(tmp_path):
    assert project_instructions(tmp_path) == ""
    write(tmp_path, {"CLAUDE.md": "\ufeffUse tabs.\r\n"})
    assert project_instructions(tmp_path) == "Use tabs."
    write(tmp_path, {"agents.md": "Use spaces."})
    assert project_instructions(tmp_path) == "Use spaces."


@pytest.mark.parametrize("target", ["private.txt", "project/.env", "project/.git/config"])
def test_instructions_never_follow_a_link_to_private_files(tmp_path, target):
    write(tmp_path, {target: "hunter2", "project/a.py": ""})
    (tmp_path / "project/AGENTS.md").symlink_to(tmp_path / target)
    assert project_instructions(tmp_path / "project") == ""
