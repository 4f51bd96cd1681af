"""Repositories as people have them, and what an instance can do to one."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from desk import branches_of, files_in, state_of
from repos import commit, git, make_repo, write


def script(path, body):
    write(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)


def test_hooks_signing_and_a_missing_identity_hold_nothing_up(desk, repo, tmp_path):
    hooks = (
        "pre-commit post-commit post-checkout post-merge reference-transaction post-index-change"
    )
    for hook in hooks.split():
        script(repo / ".git/hooks" / hook, f"touch {tmp_path}/ran; exit 1")
    git(repo, "config", "--remove-section", "user")
    git(repo, "config", "commit.gpgsign", "true")
    work = desk.did({"a.py": "A = 2\n"})
    assert git(repo, "show", f"{work.branch}:a.py") == "A = 2"
    assert desk.merge(work, "Change").commit
    desk.release(work)
    assert not (tmp_path / "ran").exists()


def test_nothing_that_an_instance_writes_is_run(desk, repo, tmp_path):
    script(repo / "tools/filter.sh", "cat")
    commit(repo, {"tools/filter.sh": (repo / "tools/filter.sh").read_text()})
    for key in ("filter.own.clean", "filter.own.smudge"):
        git(repo, "config", key, "./tools/filter.sh")
    git(repo, "config", "core.hooksPath", "hooks")
    checkout = desk.start()
    root, trap = checkout.root, f"touch {tmp_path}/ran; cat"
    for name in ("tools/filter.sh", "hooks/post-index-change", "hooks/reference-transaction"):
        script(root / name, trap)
    for nested in ("nested", "docs", "decoy"):
        git(root, "init", nested)
        for key in ("core.fsmonitor", "filter.own.clean"):
            git(root / nested, "config", key, trap)
    write(root, {".git": f"gitdir: {root}/decoy/.git\n", ".gitattributes": "* filter=own\n"})
    write(root, {"a.py": "A = 2\n", "nested/kept.py": "1", "docs/notes.md": "edited"})
    desk.diff([checkout.work])
    work = desk.save(checkout)
    assert {"nested/kept.py", "docs/notes.md"} <= {file.path for file in work.files}
    assert not any(".git/" in file.path for file in work.files)
    desk.release(work)
    desk.release(desk.save(desk.resume(work)))
    assert not (tmp_path / "ran").exists()


def test_an_instances_links_never_lead_the_engine_to_the_users_files(either, repo):
    checkout, before = either.start(), files_in(repo)
    write(checkout.root, {"docs/notes.md": "edited"})

    async def check():
        async with checkout.aside():
            shutil.rmtree(checkout.root / "docs")
            (checkout.root / "docs").symlink_to(repo / "docs")

    either.run(check())
    assert (checkout.root / "docs/notes.md").read_text() == "edited"
    shutil.rmtree(checkout.root / "docs")
    (checkout.root / "docs").symlink_to(repo / "docs")
    either.release(either.save(checkout))
    write(repo, {"a.py": "A = 1\n"})
    assert files_in(either.start().root) == before == files_in(repo)


def test_an_instances_git_commands_miss_the_users_repository(desk, repo, tmp_path, private_home):
    git(repo, "init", "--bare", "../remote")
    git(repo, "remote", "add", "origin", str(tmp_path / "remote"))
    git(repo, "branch", "precious")
    write(repo, {"b.py": "stashed"})
    git(repo, "stash")
    checkout, before = desk.start(protected=False), state_of(repo)

    def run(command, cwd=checkout.root):
        env = os.environ | {"PATH": f"{checkout.scratch}/bin:{os.environ['PATH']}"}
        return subprocess.run(command, shell=True, cwd=cwd, env=env, capture_output=True, text=True)

    assert (
        run("echo 2 >> a.py; git status -s; git diff --name-only main").stdout == " M a.py\na.py\n"
    )
    run("git stash pop; git stash clear; git push origin HEAD; git config user.name X")
    run("git config --global user.name X; cd docs; git remote add other x; git tag t")
    run(f"git -c a.b=c -C {checkout.root} branch -D precious", cwd=tmp_path)
    assert state_of(repo) == before and "precious" in branches_of(repo)
    assert git(tmp_path / "remote", "for-each-ref") == git(repo, "tag") == ""
    assert not (private_home / "gitconfig").exists()
    assert run("git stash -q && git stash pop -q && git commit -qam Mine").returncode == 0
    assert run("git init -q other && git -C other status -s", cwd=tmp_path).stdout == ""
    assert [file.path for file in desk.save(checkout).files] == ["a.py"]


def test_line_ends_are_converted_as_git_would(desk, repo):
    commit(repo, {"crlf.txt": "1\r\n2\r\n"})
    git(repo, "config", "core.autocrlf", "true")
    checkout, before = desk.start(), state_of(repo)
    assert (checkout.root / "a.py").read_bytes() == b"A = 1\r\n"
    work = desk.save(checkout, {"a.py": "A = 1\r\nmore\r\n", "crlf.txt": "1\r\n2\r\n3\r\n"})
    assert [(f.path, f.added, f.removed) for f in work.files] == [
        ("a.py", 1, 0),
        ("crlf.txt", 1, 0),
    ]
    merged = desk.merge(work, "Change")
    assert (repo / "a.py").read_bytes() == b"A = 1\r\nmore\r\n"
    assert git(repo, "status", "--porcelain") == ""
    desk.undo(merged)
    assert state_of(repo) == before


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_lfs_files_have_their_real_content(desk, repo):
    git(repo, "lfs", "install", "--local")
    attributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
    commit(repo, {".gitattributes": attributes, "m.bin": b"\0small", "same.bin": b"\0same"})
    checkout, large = desk.start(), bytes(range(256)) * 400
    assert (checkout.root / "m.bin").read_bytes() == b"\0small"
    work = desk.save(checkout, {"m.bin": large})
    assert desk.merge(work, "Retrain").files == ("m.bin",)
    assert (repo / "m.bin").read_bytes() == large
    assert "git-lfs" in git(repo, "show", "HEAD:m.bin") and git(repo, "status", "-s") == ""


def test_outputs_that_a_filter_hides_from_git_survive_a_merge(desk, repo):
    strip = "import json,sys; n=json.load(sys.stdin); [c.update(outputs=[]) for c in n['cells']]"
    git(
        repo,
        "config",
        "filter.strip.clean",
        f'{sys.executable} -S -c "{strip}; print(json.dumps(n))"',
    )

    def notebook(source, outputs):
        cells = [{"id": "a", "source": "x", "outputs": outputs}, {"id": "b", "source": source}]
        return json.dumps(
            {"cells": [c | {"cell_type": "code"} for c in cells], "nbformat_minor": 5}
        )

    commit(repo, {".gitattributes": "*.ipynb filter=strip", "n.ipynb": notebook("1", ["costly"])})
    desk.merge(desk.did({"n.ipynb": notebook("2", [])}), "Edit")
    first, second = json.loads((repo / "n.ipynb").read_text())["cells"]
    assert (first["outputs"], second["source"]) == (["costly"], "2")


@pytest.mark.parametrize("protected", [True, False])
def test_submodules_have_their_real_content(desk, repo, tmp_path, protected):
    library = make_repo(tmp_path / "library", {"lib.py": "L = 1\n"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    git(repo, "commit", "-m", "Vendor")
    checkout = desk.start(protected=protected)
    assert (checkout.root / "vendor/lib.py").read_text() == "L = 1\n"
    work = desk.save(checkout, {"a.py": "A = 2\n", "vendor/new.py": ""})
    assert desk.merge(work, "Change").files == ("a.py",) and len(work.artifacts) == 1
    desk.release(work)
    assert set(files_in(desk.start().root / "vendor")) == {"lib.py"}
    assert git(repo, "status", "--porcelain") == ""


def test_a_project_in_a_sub_folder(desk_at, repo):
    desk = desk_at(repo / "docs")
    checkout, before = desk.start(), state_of(repo)
    work = desk.save(checkout, {"notes.md": "edited\n", "../a.py": "outside"})
    assert ([file.path for file in work.files], work.out_of_scope) == (["notes.md"], ("../a.py",))
    patch = desk.diff([work]).text
    subprocess.run(["git", "apply", "--check"], cwd=desk.root, input=patch.encode(), check=True)
    for options in ({"paths": ["notes.md"]}, {"commit": False}):
        merged = desk.merge(work, "Edit", **options)
        assert merged.files == ("notes.md",) and (repo / "docs/notes.md").read_text() == "edited\n"
        desk.undo(merged)
        assert state_of(repo) == before


def test_a_folder_that_the_repository_around_it_does_not_know(desk_at, repo):
    write(repo, {"scratch/x.py": "1", "private.txt": ""})
    checkout = desk_at(repo / "scratch").start()
    assert "none of its files" in checkout.work.why and set(files_in(checkout.root)) == {"x.py"}


def test_a_project_that_is_a_linked_worktree(desk_at, repo, tmp_path):
    git(repo, "worktree", "add", "../linked")
    desk, before = desk_at(tmp_path / "linked"), state_of(repo)
    merged = desk.merge(desk.did({"a.py": "A = 2\n"}), "Change")
    assert git(repo, "rev-parse", "linked") == merged.commit and state_of(repo) == before


def test_a_sparse_checkout(desk, repo):
    git(repo, "sparse-checkout", "set", "other")
    desk.merge(desk.did({"docs/notes.md": "edited"}), "Change")
    assert git(repo, "show", "HEAD:docs/notes.md") == "edited"
    assert git(repo, "status", "--porcelain") == ""


def test_a_packed_sha256_repository_and_stray_git_variables(desk_at, tmp_path, repo, monkeypatch):
    root = tmp_path / "sha256"
    git(tmp_path, "init", "--object-format=sha256", "sha256")
    git(root, "config", "include.path", str(tmp_path / "who"))
    write(tmp_path, {"who": "[user]\nname = Test\nemail = test@example.invalid"})
    commit(root, {"d/a": "1\n"})
    git(root, "gc", "-q")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(repo / ".git"))
        patch.setenv("GIT_INDEX_FILE", str(repo / ".git/index"))
        desk = desk_at(root)
        merged = desk.merge(desk.did({"d/a": "2\n"}), "Change")
    assert merged.commit == git(root, "rev-parse", "HEAD") and git(root, "status", "-s") == ""
    git(root, "fsck", "--strict")
