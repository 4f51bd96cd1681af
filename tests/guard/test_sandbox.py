import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from repos import commit, git, make_repo, write
from shells import both_ways, checkout_of, needs_sandbox, runner

from jupyter_agents.workspace.commands import sandbox as sandbox_module
from jupyter_agents.workspace.commands import secret_files

SECRET = "hunter2"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder with a secret and a project in it."""
    write(tmp_path, {"notes.txt": SECRET, ".ssh/id_rsa": SECRET})
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@needs_sandbox
def test_only_the_workspace_and_a_private_temp_folder_can_be_written(checkout, repo, home):
    run = runner(checkout)
    assert run("echo new > a.py && echo kept > $TMPDIR/note && touch ~/cache").exit_code == 0
    assert run("cat a.py $TMPDIR/note").output == "new\nkept\n"
    assert not (home / "cache").exists()
    for folder in (repo, repo / ".git/hooks", home, sys.prefix, checkout.scratch):
        for network in (False, True):
            assert run(f"touch {folder}/planted", network=network).exit_code == 1
        assert not Path(folder, "planted").exists()
    for attempt in ("echo x > .git", "rm .git", "mv .git elsewhere", f"ln {repo}/a.py hard"):
        assert run(attempt).exit_code == 1
    assert run(f"cat {repo}/a.py").output == "A = 1\n"


@needs_sandbox
def test_home_the_record_and_jupyters_files_are_hidden(checkout, repo, home, monkeypatch):
    write(repo, {"runtime/kernel-1.json": SECRET})
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(repo / "runtime"))
    write(checkout.root.parent, {"record.db": SECRET})
    files = f"{home}/notes.txt {home}/.ssh/* ../record.db {repo}/runtime/* /proc/*/root{home}/*"
    for network in (False, True):
        done = runner(checkout)(f"cat {files}", network=network)
        assert done.exit_code == 1 and SECRET not in done.output


@needs_sandbox
@pytest.mark.skipif(sys.platform != "linux", reason="Linux capabilities")
def test_commands_have_no_privileges_even_under_root(checkout):
    assert runner(checkout)("grep CapEff /proc/self/status").output.split()[1] == "0" * 16


@needs_sandbox
@pytest.mark.parametrize("in_place", [False, True])
def test_secret_files_are_hidden_in_the_project_and_its_inputs(repo, home, private_home, in_place):
    names = [".env", "conf/prod.env", "deep/er/server.pem", ".secrets/anything", "vault/real"]
    write(repo, dict.fromkeys(names, SECRET) | {".env.example": "shown"})
    write(home, {"datasets/kaggle.json": SECRET, "datasets/rows.csv": "rows"})
    (repo / "data").symlink_to(home / "datasets")
    (repo / ".envrc").symlink_to("vault/real")
    checkout = checkout_of(repo, private_home / "one", in_place=in_place, readable=[repo / "data"])
    run = runner(checkout)
    text = run(f"grep -Rsh . {repo} --exclude-dir=.git").output
    assert "shown" in text and "rows" in text and SECRET not in text
    write(repo, {"conf/later.key": SECRET})
    assert SECRET not in run(f"cat {repo}/conf/later.key").output
    assert run("git status --short && git diff").exit_code == 0


@needs_sandbox
def test_a_secret_named_as_an_input_and_a_librarys_certificates_are_shown(repo, private_home):
    write(repo, {".env": "linked", ".venv/lib/site-packages/certifi/cacert.pem": " public"})
    run = runner(checkout_of(repo, private_home / "one", readable=[repo / ".env"]))
    assert run(f"cat {repo}/.env {repo}/.venv/lib/*/*/*.pem").output == "linked public"


@needs_sandbox
def test_a_read_only_instance_computes_in_place(repo, private_home):
    commit(repo, {"tests/fixture.pem": "committed", "test_a.py": "def test():\n    import a\n"})
    write(repo, {"a.py": "A = 2\n"})
    run = runner(checkout_of(repo, private_home / "one", in_place=True))
    assert run("git status --short; git diff --name-only").output == " M a.py\na.py\n"
    assert run("pytest -q -p no:cacheprovider").exit_code == 0
    assert run("echo x > a.py").exit_code == 1


@needs_sandbox
def test_a_project_that_is_the_home_folder_keeps_its_dot_files_hidden(tmp_path, monkeypatch):
    home = make_repo(tmp_path / "home", {"a.py": "A = 1\n"})
    write(home, {".config/gh/hosts.yml": SECRET, ".bash_history": SECRET})
    monkeypatch.setenv("HOME", str(home))
    run = runner(checkout_of(home, home / ".local/one", in_place=True))
    text = run("cat a.py .config/gh/* .bash_history; git log --format=%s").output
    assert "A = 1" in text and "Start" in text and SECRET not in text


@needs_sandbox
def test_secrets_above_a_project_that_is_a_sub_folder_are_hidden(repo, private_home):
    write(repo, {".env": SECRET})
    run = runner(checkout_of(repo / "docs", private_home / "one", in_place=True, readable=[repo]))
    text = run("cat ../a.py ../.env").output
    assert "A = 1" in text and SECRET not in text


@needs_sandbox
def test_a_project_reached_through_a_link_works(repo, home, private_home):
    (home / "shortcut").symlink_to(repo)
    run = runner(checkout_of(home / "shortcut", private_home / "one", in_place=True))
    assert run(f"cat a.py {home}/shortcut/b.py").output == "A = 1\nB = 1\n"


@needs_sandbox
def test_a_login_in_the_repositorys_settings_is_hidden(checkout, repo):
    git(repo, "remote", "add", "origin", f"https://me:{SECRET}@example.invalid/a.git")
    git(repo, "config", "http.extraHeader", f"Authorization: {SECRET}")
    text = runner(checkout)(f"git remote -v; git config -l; cat {repo}/.git/config").output
    assert "https://example.invalid/a.git" in text and SECRET not in text


@needs_sandbox
def test_git_status_follows_the_users_global_settings(checkout, home):
    write(home, {"ignored": "*.log\n"})
    git(home, "config", "--global", "core.excludesFile", "~/ignored")
    assert runner(checkout)("touch a.log b.txt; git status --short").output == "?? b.txt\n"


@needs_sandbox
def test_the_network_is_off_until_granted(checkout):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        run = runner(checkout)
        assert run(connect).exit_code == 1
        assert run(connect, network=True).exit_code == 0
        assert run(connect, sandbox=False).exit_code == 0


@needs_sandbox
def test_unix_sockets_outside_are_out_of_reach_and_its_own_work(private_home):
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    with tempfile.TemporaryDirectory() as short:  # a socket's path holds about 100 characters
        project = make_repo(Path(short, "project"), {"a.py": ""})
        run = runner(checkout_of(project, private_home / "one"))
        for path in (f"{short}/s", f"{project}/s"):
            with socket.create_server(path, family=socket.AF_UNIX):
                assert run(f"python -c '{connect}' {path}", network=True).exit_code == 1
                assert run(f"python -c '{connect}' {path}", sandbox=False).exit_code == 0
        assert run("python -c 'import multiprocessing as m; m.Manager().dict()'").exit_code == 0


@both_ways
def test_an_instance_cannot_push_but_its_tests_can(checkout, repo, tmp_path, sandbox):
    git(tmp_path, "init", "--bare", "remote.git")
    git(repo, "remote", "add", "origin", str(tmp_path / "remote.git"))
    run = runner(checkout, sandbox)
    for push in (
        "git push --no-verify origin HEAD:refs/heads/x",
        f"git -C {repo} push origin main",
    ):
        assert "not allowed" in run(push, network=True).output
    assert git(tmp_path / "remote.git", "for-each-ref") == ""
    own = "git init --bare r && git init c && cd c && git -c user.name=T -c user.email=t@t.invalid"
    assert run(f"{own} commit --allow-empty -m x && git push ../r HEAD").exit_code == 0


@needs_sandbox
def test_pandas_and_matplotlib_just_work(checkout):
    code = "import pandas; pandas.Series([1, 2]).plot().figure.savefig('plot.png')"
    done = runner(checkout)(f'python -c "{code}"')
    assert done.exit_code == 0 and "Warning" not in done.output
    assert (checkout.root / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_crowded_with_secrets_is_hidden_whole(tmp_path):
    write(tmp_path, {f"keys/{n}.key": "" for n in range(secret_files.CROWD + 1)})
    write(tmp_path, {".env/pyvenv.cfg": "", ".env/ssl/cacert.pem": "", "credentials/a.py": ""})
    assert secret_files.find(tmp_path, set()) == [tmp_path / "keys"]


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")
@pytest.mark.parametrize(
    ("script", "advice"),
    [(None, "apt install"), ("echo 'No permission' >&2; exit 1", r"No permission")],
)
def test_a_missing_or_broken_sandbox_is_explained(tmp_path, script, advice):
    if not script and shutil.which("bwrap", path=Path(sys.executable).parent):
        pytest.skip("bubblewrap is part of this Python's environment")
    if script:
        write(tmp_path, {"bwrap": f"#!/bin/sh\n{script}"})
        (tmp_path / "bwrap").chmod(0o755)
    code = f"import {sandbox_module.__name__} as s; print(s.sandbox_problem())"
    env = os.environ | {"PATH": str(tmp_path)}
    assert advice in subprocess.check_output([sys.executable, "-c", code], env=env, text=True)


@needs_sandbox
def test_a_program_that_a_folder_on_the_path_links_to_can_be_run(checkout, tmp_path, monkeypatch):
    write(tmp_path, {"opt/tool": "#!/bin/sh\necho ran", "opt/notes": "private"})
    (tmp_path / "opt/tool").chmod(0o755)
    (tmp_path / "links").mkdir()
    for name in ("tool", "notes"):
        (tmp_path / "links" / name).symlink_to(f"../opt/{name}")
    monkeypatch.setenv("PATH", str(tmp_path / "links"), prepend=":")
    assert runner(checkout)(f"tool; ls {tmp_path}/opt").output == "ran\ntool\n"


@needs_sandbox
@pytest.mark.parametrize("file", ["site-packages/grpc/roots.pem", "target/certifi/cacert.pem"])
def test_certificates_of_packages_on_the_python_path_are_readable(
    checkout, tmp_path, monkeypatch, file
):
    write(tmp_path, {file: "public"})
    monkeypatch.setenv("PYTHONPATH", str((tmp_path / file).parents[1]))
    assert runner(checkout)(f"cat {tmp_path / file}").output == "public"
