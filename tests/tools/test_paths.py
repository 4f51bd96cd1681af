import os
import socket
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from repos import commit, write

from jupyter_agents.core.errors import ToolError
from jupyter_agents.workspace.access import files


@pytest.fixture
def elsewhere(tmp_path):
    write(tmp_path, {"elsewhere/private.txt": "PRIVATE\n"})
    return tmp_path / "elsewhere"


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in found}


def test_the_users_path_lands_in_the_workspace(writer, repo, tmp_path):
    (tmp_path / "alias").symlink_to(repo)
    spellings = [
        repo / "a.py",
        tmp_path / "alias/a.py",
        os.path.relpath(repo / "a.py", writer.root),
    ]
    for number, path in enumerate(spellings, 2):
        writer.write_file(path=str(path), content=f"A = {number}\n")
        assert writer.read_file(path=str(path)) == f"1\tA = {number}"
        assert (writer.root / "a.py").read_text() == f"A = {number}\n"
    assert (repo / "a.py").read_text() == "A = 1\n"
    assert {(action.subject, action.risks) for action in writer.actions} == {("a.py", ())}


def test_reads_outside_and_of_secrets_carry_their_risk(reader, repo, elsewhere):
    write(repo, {".env": "KEY=1\n", "settings": "KEY=2\n"})
    (repo / "out").symlink_to(elsewhere)
    (repo / "harmless.txt").symlink_to(".env")
    (repo / "prod.env").symlink_to("settings")
    expected = {
        "../elsewhere/private.txt": ("outside",),
        "out/private.txt": ("outside",),
        "docs/../.env": ("secret",),
        "harmless.txt": ("secret",),
        "prod.env": ("secret",),
        ".git/config": ("secret",),
        "docs/../a.py": (),
    }
    for path, risks in expected.items():
        reader.read_file(path=path)
        assert reader.actions[-1].risks == risks, path


def test_the_scratch_folder_is_read_without_asking(writer):
    write(writer.workspace.checkout.scratch, {"output.txt": "long\n"})
    assert writer.read_file(path=str(writer.workspace.checkout.scratch / "output.txt")) == "1\tlong"
    write(writer.workspace.checkout.scratch, {"tmp/figure.txt": "made\n"})
    assert writer.read_file(path="/tmp/figure.txt") == "1\tmade"
    assert [action.risks for action in writer.actions] == [(), ()]


@pytest.mark.parametrize("path", ["a.py", "docs/../a.py", "docs/up/a.py", "docs/a", "docs2/x"])
def test_scope_limits_writes_but_not_reads(start, repo, path):
    scoped = start(repo, path_scope=("docs",))
    (scoped.root / "docs/up").symlink_to("..")
    (scoped.root / "docs/a").symlink_to("../a.py")
    with pytest.raises(ToolError, match="only to: docs"):
        scoped.write_file(path=path, content="x")
    assert scoped.read_file(path="a.py") == "1\tA = 1"
    assert "Created docs/new/x.md" in scoped.write_file(path="docs/new/x.md", content="x")


def test_a_scoped_workspace_is_completed_by_a_read_or_a_search(start, repo):
    commit(repo, {"src/deep.py": "DEEP = 1\n"})
    assert start(repo, path_scope=("docs",), wait=False).read_file(path="src/deep.py")
    assert "src/deep.py:1" in start(repo, path_scope=("docs",), wait=False).search_files(
        pattern="DEEP"
    )


@pytest.mark.parametrize("path", [".git", ".git/hooks/pre-commit", "docs/.GIT/config", "hooks/x"])
def test_git_is_never_written(shared, repo, path):
    (repo / "hooks").symlink_to(".git/hooks")
    with pytest.raises(ToolError, match="belongs to git"):
        shared.write_file(path=path, content="x")


def test_a_read_only_instance_cannot_write(reader):
    with pytest.raises(ToolError, match="read-only"):
        reader.write_file(path="a.py", content="x")


def test_linked_inputs_are_readable_and_protected(start, repo, elsewhere):
    commit(repo, {".gitignore": "data/\nfar\n"})
    write(repo, {"data/prices.csv": "1,2\n", "data/raw/old.csv": "3,4\n"})
    (repo / "far").symlink_to(elsewhere)
    before = contents(repo), contents(elsewhere)
    writer = start(repo)
    assert writer.read_file(path="data/raw/old.csv") == "1\t3,4"
    assert writer.read_file(path="far/private.txt") == "1\tPRIVATE"
    assert [action.risks for action in writer.actions] == [(), ()]
    for path in ("data/prices.csv", "data/raw/old.csv", "far/private.txt"):
        with pytest.raises(ToolError, match="cannot be changed"):
            writer.write_file(path=path, content="x")
    for path in ("data/new.csv", "data/raw/new.csv", "data/raw/more/new.csv", "far/new.csv"):
        writer.write_file(path=path, content="5,6\n")
        assert writer.read_file(path=path) == "1\t5,6"
    assert writer.search_files(pattern="3,4", path="data") == "data/raw/old.csv:1:3,4"
    assert (contents(repo), contents(elsewhere)) == before
    work = writer.runner.run(writer.workspace.save())
    assert work.files == ()
    assert str(writer.root / "data/raw/new.csv") in work.artifacts


def test_a_link_to_the_users_checkout_is_never_written_through(writer, repo):
    (writer.root / "home").symlink_to(repo)
    before = contents(repo)
    for path in ("home/a.py", "home/new.py"):
        with pytest.raises(ToolError):
            writer.write_file(path=path, content="x")
    assert contents(repo) == before


@pytest.mark.parametrize("swapped", ["docs", "docs/private.txt"])
def test_a_link_swapped_in_after_the_check_is_not_followed(writer, elsewhere, swapped):
    write(writer.root, {"docs/private.txt": "PRIVATE\n"})
    workspace, run = writer.workspace, writer.runner.run
    location = run(workspace.locate("docs/private.txt", writing=True))
    (writer.root / swapped).rename(writer.root / "moved")
    (writer.root / swapped).symlink_to(elsewhere / os.path.relpath(swapped, "docs"))
    with suppress(ToolError):
        assert run(workspace.read(location)) is None
    with pytest.raises(ToolError):
        run(workspace.write(location, b"x", replacing=b"PRIVATE\n"))
    with pytest.raises(ToolError):  # past the second check too
        files.write(str(writer.root), location, b"x", b"PRIVATE\n")
    assert contents(elsewhere) == {elsewhere / "private.txt": b"PRIVATE\n"}


def test_what_is_no_plain_file_is_refused_at_once(shared, repo, monkeypatch):
    os.mkfifo(repo / "pipe")
    (repo / "loop").symlink_to("loop")
    (repo / "zero").symlink_to("/dev/zero")
    with (repo / "huge.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    monkeypatch.chdir(repo)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    causes = {
        "pipe": "pipe",
        "socket": "socket",
        "loop": "loops",
        "zero": "device",
        "huge.csv": "limit is 100 MB",
        "docs": "folder",
        "a\0b": "character",
        "\ud800": "character",
        "x" * 300: "too long",
        "x/" * 3000: "at most",
    }
    for path, cause in causes.items():
        with pytest.raises(ToolError, match=cause):
            shared.read_file(path=path)
        with pytest.raises(ToolError, match=cause):
            shared.write_file(path=path, content="x")
    with pytest.raises(ToolError, match="not a folder"):
        shared.write_file(path="a.py/x", content="x")


def test_no_path_escapes(start, repo, elsewhere):
    writer = start(repo, path_scope=("docs",))
    links = {"out": elsewhere, "user": repo, "up": "..", "dangling": elsewhere / "none"}
    for name, target in links.items():
        (writer.root / "docs" / name).symlink_to(target)
    parts = [*links, "docs", "..", ".", "", "a.py", "new", "private.txt", ".git", "elsewhere"]

    def guarded():
        own = {p: v for p, v in contents(writer.root).items() if "docs" not in p.parts}
        return contents(repo), contents(elsewhere), own, (writer.root / ".git").read_bytes()

    before = guarded()

    @settings(max_examples=300, suppress_health_check=list(HealthCheck))
    @given(
        st.sampled_from(["", "docs/", f"{repo}/", f"{repo}/docs/", f"{writer.root}/"]),
        st.lists(st.sampled_from(parts), min_size=1, max_size=4),
    )
    def attempt(start, rest):
        path = start + "/".join(rest).lstrip("/")
        with suppress(ToolError):
            if "PRIVATE" in writer.read_file(path=path):
                assert "outside" in writer.actions[-1].risks
        with suppress(ToolError):
            written = writer.call("write_file", path=path, content="x").display["path"]
            assert written.startswith("docs/")
            assert (writer.root / written).resolve() == writer.root / written
        assert guarded() == before

    attempt()
