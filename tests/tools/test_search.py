import os
import shutil

import pytest
from repos import commit, git, make_repo, write

from jupyter_agents.core.errors import ToolError
from jupyter_agents.workspace.access import listing


@pytest.fixture(params=["repository", "no repository", "no git"])
def look(request, start, repo, monkeypatch, tmp_path):
    """A reader, under each of the ways in which files are found."""
    if request.param != "repository":
        shutil.rmtree(repo / ".git")
    if request.param == "no git":
        monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    return start(repo, read_only=True)


def found(look, pattern, **arguments):
    return look.search_files(pattern=pattern, **arguments).splitlines()


def test_ignore_rules_hold_unless_the_folder_is_named(look, repo):
    names = ["data/x.csv", "data/raw/y.csv", "docs/run.log", "docs/keep.log", "docs/draft/z.md"]
    write(repo, dict.fromkeys(names, "needle\n"))
    write(
        repo, {".gitignore": "\ufeffdata/\r\n*.log\r\n", "docs/.gitignore": "!keep.log\n/draft\n"}
    )
    assert found(look, "needle") == ["docs/keep.log:1:needle"]
    assert found(look, "needle", path="docs") == ["docs/keep.log:1:needle"]
    assert found(look, "needle", path="data") == ["data/raw/y.csv:1:needle", "data/x.csv:1:needle"]
    assert found(look, "needle", path="docs/run.log") == ["docs/run.log:1:needle"]
    assert look.list_files().splitlines() == [
        *(".gitignore", "a.py", "b.py", "docs/.gitignore", "docs/keep.log", "docs/notes.md"),
        "data/ (ignored or empty)",
    ]
    assert look.list_files(path="data/raw") == "data/raw/y.csv"


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        (r"^first$", [1]),
        (r"end$", [2, 5]),
        (r"^$", [3]),
        (r"caf\w\b", [2]),
        (r"caf. ", [2]),
        (r"(?i)CAFÉ", [2]),
        (r"first\s+caf", []),
        (r"[^x]+zzz|-e", [4]),
        (r"(?<=the )end", [5]),
        (r"\u00e9", [2]),
        (r"\Athe", [5]),
        (r"first\Z", [1]),
        (r"first(?!\s)", [1]),
        (r"(?<!\s)the", [5]),
        ("", [1, 2, 3, 4, 5]),
    ],
)
def test_patterns_match_by_line(look, repo, pattern, lines):
    write(repo, {"f.txt": "\ufefffirst\r\ncafé end\r\n\r\n-e\r\nthe end"})
    hits = [hit.split(":") for hit in found(look, pattern, glob="*.txt")]
    assert [int(hit[1]) for hit in hits if len(hit) > 1] == lines


def test_globs(look, repo):
    write(repo, {"src/x.ts": "", "src/deep/y.tsx": ""})
    assert look.list_files(glob="*.py") == "a.py\nb.py"
    assert look.list_files(glob="src/**/*.{ts,tsx}") == "src/deep/y.tsx\nsrc/x.ts"
    assert look.list_files(path="src", glob="deep/*") == "src/deep/y.tsx"
    assert look.list_files(path="src", glob="!*.tsx") == "src/x.ts"
    with pytest.raises(ToolError, match="too complex"):
        look.list_files(glob="*?" * 12 + "x")
    assert found(look, "a =", ignore_case=True, glob="./a.py") == ["a.py:1:A = 1"]


def test_secrets_and_what_lies_outside_are_never_shown(look, repo, tmp_path):
    write(tmp_path, {"elsewhere/private.txt": "needle\n", "elsewhere/.env": "needle\n"})
    write(repo, {".env": "needle\n", "keys/id_rsa": "needle\n", "binary": b"\0needle"})
    (repo / "alias.txt").symlink_to(".env")
    (repo / "far.txt").symlink_to(tmp_path / "elsewhere/private.txt")
    (repo / "out").symlink_to(tmp_path / "elsewhere")
    (repo / "docs/loop").symlink_to("..")
    os.mkfifo(repo / "pipe")
    for path in (".", ".env", "alias.txt", "keys", "pipe"):
        assert found(look, "needle", path=path) == ["No matches."]
    assert "private" not in look.list_files()
    assert found(look, "needle", path="out") == [f"{tmp_path}/elsewhere/private.txt:1:needle"]
    assert look.actions[-1].risks == ("outside",)


def test_denied_paths_are_left_out(look, repo):
    (repo / "alias.md").symlink_to("docs/notes.md")
    look.may_read = lambda path: not path.startswith("docs")
    assert found(look, "Notes") == found(look, "Notes", path="alias.md") == ["No matches."]
    assert "docs" not in look.list_files()


def test_long_results_are_cut(look, repo):
    write(repo, {f"many/{n // 100}/{n}.txt": "needle\n" for n in range(500)})
    write(repo, {"min.js": "x" * 5000 + "pin" + "x" * 5000, "big.csv": "row\n" * 600_000 + "pin\n"})
    hits = found(look, "needle")
    assert len(hits) == 151 and "Narrow" in hits[-1]
    big, wide = found(look, "pin")
    assert big == "big.csv:600001:pin" and "pin" in wide and len(wide) < 300
    assert {"a.py", "docs/notes.md", "many/4/ (100 files)"} < set(look.list_files().splitlines())


def test_odd_names(look, repo):
    write(
        repo, {"-dash/é f:1.txt": "needle\n", "~/x": "needle\n", os.fsdecode(b"\xff.txt"): "needle"}
    )
    assert found(look, "needle") == ["-dash/é f:1.txt:1:needle", "~/x:1:needle", "?.txt:1:needle"]
    assert look.list_files(path="-dash") == "-dash/é f:1.txt"


def test_a_bad_pattern_ends_with_advice(look, repo, monkeypatch):
    write(repo, {"f.txt": "a" * 200 + "!b\n"})
    causes = {"(": "Invalid", "a\nb": "one line", "((a{999}){999}){999}": "too long"}
    for pattern, cause in causes.items():
        with pytest.raises(ToolError, match=cause):
            found(look, pattern)
    with pytest.raises(ToolError, match="does not exist"):
        found(look, "a", path="none")
    monkeypatch.setattr(listing, "SECONDS", 0.3)
    with pytest.raises(ToolError, match="took over"):
        found(look, r"^(a|aa|a?a)+\1b")


def test_submodules_are_searched_in_a_worktree(start, repo):
    commit(repo, {".gitignore": "node_modules/\ndata/\n"})
    write(repo, {"node_modules/x.js": "needle\n", "data/x.csv": "needle\n"})
    library = make_repo(repo.parent / "library", {"lib.py": "needle\n"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    git(repo, "commit", "-m", "Add a library")
    writer = start(repo)
    for path in (".", "vendor"):
        assert found(writer, "needle", path=path) == ["vendor/lib.py:1:needle"]
    assert writer.list_files(glob="*.py") == "a.py\nb.py\nvendor/lib.py"
    assert found(writer, "needle", path="node_modules") == ["node_modules/x.js:1:needle"]


def test_git_knows_tracked_deleted_and_nested_files(reader, repo):
    commit(repo, {"build/kept.py": "needle\n"})
    make_repo(repo / "vendor", {"lib.py": "needle\n"})
    git(repo, "add", "vendor")
    make_repo(repo / "loose", {"lib.py": "needle\n"})
    write(repo, {".git/info/exclude": "build/\n", "build/made.py": "needle\n"})
    (repo / "b.py").unlink()
    names = ["build/kept.py", "loose/lib.py", "vendor/lib.py"]
    assert found(reader, "needle") == [f"{name}:1:needle" for name in names]
    assert reader.list_files(glob="*.py").splitlines() == ["a.py", *names]
    assert reader.list_files(path="vendor") == "vendor/lib.py"


@pytest.mark.parametrize("options", [{}, {"isolation": "copy"}, {"read_only": True}])
def test_a_project_in_a_subfolder(start, repo, options):
    commit(repo, {".gitignore": "*.log\n"})
    caller = start(repo / "docs", **options)
    write(caller.root, {"new.md": "Notes\n"})
    assert found(caller, "Notes|A = 1") == ["new.md:1:Notes", "notes.md:1:# Notes"]
    assert caller.list_files(glob="*.md") == "new.md\nnotes.md"


@pytest.mark.parametrize("isolation", ["worktree", "copy"])
def test_a_repository_made_by_an_instance_is_not_obeyed(start, repo, tmp_path, isolation):
    write(tmp_path, {"elsewhere/private.txt": "Notes\n"})
    writer = start(repo / "docs", isolation=isolation)
    made = make_repo(tmp_path / "made", {"x": ""})
    git(made, "config", "core.worktree", str(tmp_path / "elsewhere"))
    git(made, "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    (writer.root / ".git").unlink(missing_ok=True)
    (made / ".git").rename(writer.root / ".git")
    assert writer.list_files() == "notes.md"
    assert found(writer, "Notes") == ["notes.md:1:# Notes"]
    assert not (tmp_path / "ran").exists()
