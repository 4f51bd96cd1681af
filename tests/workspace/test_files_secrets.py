import pytest
from jupyter_server.services.contents.filemanager import FileContentsManager
from repos import write
from scripts import read_file, run_command

from jupyter_agents.core.secrets import is_secret_file
from jupyter_agents.testing import call
from jupyter_agents.workspace.commands.sandbox import sandbox_problem

COPIES = ["{}~", "#{}#", ".~{}", "{}.~2~", "{}.bak", "{}.orig", "{}.old.bak~", ".{}.swp", "{}.swo"]


@pytest.mark.parametrize("name", [".env", "credentials.json", "id_rsa", "tls.pem", ".netrc"])
def test_a_copy_of_a_secret_is_secret(name):
    assert [form for form in COPIES if not is_secret_file("app/" + form.format(name))] == []


@pytest.mark.parametrize("name", ["a.py", "env", "tokenizer.json", "keys.py", "secrets.py"])
def test_a_copy_of_another_file_is_not(name):
    assert [form for form in COPIES[:-2] if is_secret_file("app/" + form.format(name))] == []


def test_marks_before_the_extension():
    secret = [
        "credentials-Copy1.json",
        "token (1).json",
        ".env-checkpoint.local",
        ".ssh.bak/config",
    ]
    assert all(map(is_secret_file, secret))
    assert not any(map(is_secret_file, [".env-checkpoint.example", "model-checkpoint.json"]))


@pytest.mark.parametrize("read_only", [True, False])
def test_no_tool_finds_a_secret_in_a_checkpoint_or_backup(project, model, repo, read_only):
    jupyter = FileContentsManager(root_dir=str(repo), allow_hidden=True)
    for name in (".env", "docs/credentials.json"):
        write(repo, {name: "API=dummy\n"})
        jupyter.create_checkpoint(name)
    write(repo, dict.fromkeys([".env~", "#.env#", ".jupyter_ystore.db"], "API=dummy\n"))
    write(repo, {"plain.txt": "API=public\n"})
    steps = [
        call("search_files", pattern="API="),
        call("search_files", pattern="API=", path=".ipynb_checkpoints"),
        read_file("docs/.ipynb_checkpoints/credentials-checkpoint.json"),
        *([] if sandbox_problem() else [run_command(f"grep -r API= . {repo}")]),
    ]
    model.on("Look", [*steps, "Done."])
    project.spawn("Look", read_only=read_only).wait()
    seen = model.requests[-1].results
    assert len(seen) == len(steps) and "API=public" in seen[0]
    assert "dummy" not in "".join(seen)
