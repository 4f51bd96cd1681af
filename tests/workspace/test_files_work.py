"""Which of an instance's changes are its work, and how the user hears of the rest."""

import os
import shutil

import pytest
from desk import Desk, files_in, numbered
from repos import commit, git, write
from scripts import run_command, write_file

from jupyter_agents.workspace.checkouts import links
from jupyter_agents.workspace.commands.sandbox import sandbox_problem


@pytest.fixture
def desk(repo, tmp_path):
    with Desk(repo, tmp_path / "home") as opened:
        yield opened


def paths(work):
    return [file.path for file in work.files]


@pytest.mark.parametrize("with_git", [True, False])
def test_a_copied_input_is_stored_unless_large_or_secret(desk, repo, monkeypatch, with_git):
    monkeypatch.setattr(links, "LARGEST_COPY", 10)
    commit(repo, {".gitignore": "data/\n"})
    write(repo, {"data/x.csv": "1,2\n", "data/big.csv": "1" * 11, "data/.env": "K=1"})
    (repo / "data/alias").symlink_to(".env")
    if not with_git:
        shutil.rmtree(repo / ".git")
    checkout = desk.start(link=("data/.env",))
    shutil.copytree(checkout.root / "data", checkout.root / "fixtures", symlinks=True)
    work = desk.save(checkout)
    assert work.links == ("fixtures/.env", "fixtures/alias", "fixtures/big.csv")
    desk.merge(work, "Add fixtures")
    assert files_in(repo / "fixtures") == {"x.csv": b"1,2\n"}


def test_only_links_that_work_anywhere_are_merged(desk, repo, tmp_path):
    write(tmp_path, {"sets/x.csv": "1"})
    (repo / "sets").symlink_to(tmp_path / "sets")
    checkout = desk.start()
    root = checkout.root
    shutil.rmtree(root / "docs")
    targets = {
        "climbing": os.path.relpath(repo / "a.py", root),
        "docs": repo / "docs",
        "own": root / "a.py",
        "resolved": tmp_path / "sets/x.csv",
    }
    for name, target in (targets | {"relative": "sets/x.csv", "system": "/dev/null"}).items():
        (root / name).symlink_to(target)
    work = desk.save(checkout)
    assert (paths(work), work.links) == (["relative", "system"], tuple(targets))


@pytest.mark.skipif(bool(sandbox_problem()), reason="without a sandbox, small inputs are copies")
def test_a_moved_input_is_left_out_and_reported(project, model, repo):
    commit(repo, {".gitignore": "docs/cache.pkl\n"})
    write(repo, {"docs/cache.pkl": "cache"})
    model.on("Move", [run_command("mv docs manual"), "Done."])
    instance = project.spawn("Move").wait()
    merged = instance.merge()
    assert files_in(repo / "manual") == {"notes.md": b"# Notes\n"}
    assert merged.links == ["manual/cache.pkl"]
    assert "manual/cache.pkl" in repr(merged) and "manual/cache.pkl" in repr(instance)


def test_a_move_out_of_scope_deletes_nothing_and_is_reported(project, model, repo):
    write(repo, {"docs/wip.py": "my only copy\n"})
    model.on("Move", [run_command("mkdir lib; mv docs/wip.py lib; rm docs/notes.md"), "Done."])
    instance = project.spawn("Move", path_scope="docs").wait()
    merged = instance.merge(commit=False)
    assert files_in(repo / "docs") == {"wip.py": b"my only copy\n"}
    assert merged.out_of_scope == ["docs/wip.py", "lib/wip.py"]
    assert "lib/wip.py" in repr(merged) and "lib/wip.py" in repr(instance)
    saved = project.engine.record.events([instance.id], kinds=["saved"])
    assert saved[0].data["out_of_scope"] == merged.out_of_scope


def test_a_move_out_of_scope_is_known_in_every_form(desk, repo):
    old = {"edited": numbered(), "empty": "", "over": "over\n", "rewritten": "1\n", "in": "in\n"}
    commit(repo, {f"src/{name}": content for name, content in old.items()})
    new = {"x": numbered(l3="x"), "y": "", "a.py": "over\n", "rewritten": "2\n", "src/z": "in\n"}
    work = desk.did({f"src/{name}": None for name in old} | new, path_scope=("src",))
    assert [(file.old_path, file.path) for file in work.files] == [("src/in", "src/z")]


def test_tracked_litter_is_removed_and_edited_but_not_regenerated(project, model, repo):
    litter = [".ipynb_checkpoints/n-checkpoint.ipynb", "p.egg-info/PKG-INFO", "x.pyc", "y.pyc"]
    commit(repo, dict.fromkeys(litter, "old"))
    first = run_command("rm -r .ipynb_checkpoints x.pyc; echo new | tee y.pyc z.pyc")
    again = run_command("echo new > x.pyc")
    model.on("Tidy", [first, write_file(litter[1], "edited"), "Done.", again, "Done."])
    instance = project.spawn("Tidy").wait()
    assert instance.send("Again").wait().merge().files == litter[:3]
    assert [name for name in litter if (repo / name).exists()] == [litter[1], "y.pyc"]
    assert [(repo / name).read_text() for name in litter[1::2]] == ["edited", "old"]


def test_source_in_an_ignored_path_is_named_to_the_model_and_the_user(project, model, repo):
    commit(repo, {".gitignore": "data/\n"})
    model.on("Add", [write_file("src/data/load.py", "x\n"), write_file("src/x.py", ""), "Done."])
    instance = project.spawn("Add").wait()
    ignored, plain = (request.results[-1] for request in model.requests[1:])
    assert "not be merged" in ignored and ".gitignore" in ignored and "merged" not in plain
    merged = instance.merge()
    assert "src/data/load.py" in repr(merged)
    instance.fetch()
    assert "src/data/load.py" not in repr(merged)


@pytest.mark.parametrize("with_git", [True, False])
def test_empty_folders_are_there(desk, repo, with_git):
    commit(repo, {".gitignore": "out/\n", "old/gone.py": ""})
    (repo / "old/gone.py").unlink()
    write(repo, {"plots/.ipynb_checkpoints/x": "", "new/x.py": ""})
    folders = ["figures/2024", "docs/images", "new/empty", "out", "old", "plots"]
    for name in folders:
        (repo / name).mkdir(parents=True, exist_ok=True)
    if not with_git:
        shutil.rmtree(repo / ".git")
    checkout = desk.start()
    assert [name for name in folders if not (checkout.root / name).is_dir()] == []
    assert paths(desk.save(checkout, {"figures/a.txt": "1"})) == ["figures/a.txt"]


@pytest.mark.parametrize("link", [(), ("data",)])
def test_a_committed_link_out_leads_where_the_users_does(desk, repo, tmp_path, link):
    write(tmp_path, {"sets/x.csv": "1"})
    (repo / "data").symlink_to("../sets")
    git(repo, "add", "data")
    git(repo, "commit", "-m", "Link")
    checkout = desk.start(link=link)
    assert (checkout.root / "data/x.csv").read_text() == "1"
    assert (tmp_path / "sets" in checkout.readable) == bool(link)
    work = desk.save(checkout, {"a.py": "A = 2\n"})
    assert (desk.merge(work, "Change").files, work.links) == (("a.py",), ())
    assert (os.readlink(repo / "data"), git(repo, "status", "--short")) == ("../sets", "")


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_edits_that_git_overlooks_are_there_but_for_secrets(desk, repo, flag):
    commit(repo, {"cfg.py": numbered(), ".env": "KEY=\n"})
    git(repo, "update-index", flag, "cfg.py", ".env")
    write(repo, {"cfg.py": numbered(l1="mine"), ".env": "KEY=real\n"})
    checkout = desk.start()
    assert (checkout.root / "cfg.py").read_text() == numbered(l1="mine")
    assert (checkout.root / ".env").read_text() == "KEY=\n"
    both = numbered(l1="mine", l9="its")
    desk.merge(desk.save(checkout, {"cfg.py": both}), "Change", commit=False)
    assert (repo / "cfg.py").read_text() == both
