from pathlib import Path

import pytest
from desk import files_in
from repos import git, write

from jupyter_agents.workspace.checkouts import inputs


@pytest.fixture(autouse=True)
def ignored(repo):
    files = {"data/raw/x.csv": "1", "data/.env": "KEY=1", "node_modules/m/index.js": "js"}
    write(repo, {".gitignore": "data/\nnode_modules/\noutputs/\n", **files})


def test_links_are_never_committed_merged_or_deleted_through(either, repo):
    before = files_in(repo)
    checkout = either.start()
    assert (checkout.root / "data/raw/x.csv").resolve() == repo / "data/raw/x.csv"
    assert (checkout.root / "node_modules").is_symlink()
    assert not (checkout.root / "data/.env").exists()
    assert checkout.live_inputs == ["data", "node_modules"]
    work = either.save(checkout, {".gitignore": ""})
    assert either.merge(work, "Ignore nothing", commit=False).files == (".gitignore",)
    either.release(work)
    either.release(either.start().work)
    either.tidy(now=True)
    assert files_in(repo) == before | {".gitignore": b""}


def test_without_a_sandbox_small_inputs_are_copied_and_the_rest_named(either, repo, monkeypatch):
    monkeypatch.setattr(inputs, "LARGEST_COPY", 10)
    write(repo, {"outputs/large.bin": "x" * 11})
    checkout = either.start(protected=False)
    assert checkout.live_inputs == ["outputs"]
    assert either.save(checkout).artifacts == ()
    work = either.save(checkout, {"data/raw/x.csv": "overwritten"})
    assert (repo / "data/raw/x.csv").read_text() == "1"
    assert (work.files, work.artifacts) == ((), (str(checkout.root / "data/raw/x.csv"),))


def test_artifacts_outlast_merge_and_cleaning_and_can_be_fetched(either, repo):
    checkout = either.start()
    (checkout.root / "outputs").mkdir()
    (checkout.root / "outputs/stolen").symlink_to(repo / "data/.env")
    made = {"outputs/model.pkl": "model", "data/raw/clean.csv": "2", "a.py": "A = 2\n"}
    work = either.save(checkout, made)
    assert [Path(path).name for path in work.artifacts] == ["clean.csv", "model.pkl"]
    assert not (repo / "data/raw/clean.csv").exists()
    either.merge(work, "Train")
    (work,) = either.release_all([work])
    either.close()
    either.tidy(now=True)
    assert [Path(path).read_text() for path in work.artifacts] == ["2", "model"]
    write(repo, {"outputs/model.pkl": "the user's"})
    home = [repo / "data/raw/clean.csv", repo / "outputs/model.i001.pkl"]
    assert either.fetch(work) == home == either.fetch(work)
    assert files_in(repo / "outputs") == {"model.pkl": b"the user's", "model.i001.pkl": b"model"}
    assert (either.resume(work).root / "outputs/model.pkl").read_text() == "model"


def test_data_kept_elsewhere_is_readable(either, repo, tmp_path):
    write(tmp_path, {"datasets/x.csv": "1"})
    (repo / "sets").symlink_to("../datasets")
    checkout = either.start()
    work = either.save(checkout, {"sets/new.csv": "2"})
    assert (checkout.root / "sets/x.csv").read_text() == "1"
    assert tmp_path / "datasets" in checkout.readable
    assert (work.files, list(files_in(tmp_path / "datasets"))) == ((), ["x.csv"])


def test_a_very_large_folder_is_linked_whole(desk, repo, monkeypatch):
    monkeypatch.setattr(inputs, "MOST_LINKS", 5)
    write(repo, {f"data/raw/{n}": "" for n in range(9)})
    checkout = desk.start()
    assert (checkout.root / "data/raw").is_symlink() and not (checkout.root / "data").is_symlink()


def test_an_environment_that_nobody_ignored_is_linked(desk, repo):
    write(repo, {"venv/pyvenv.cfg": "", "venv/lib/m.py": ""})
    checkout = desk.start()
    assert (checkout.root / "venv").is_symlink()
    assert "venv" not in git(repo, "ls-tree", checkout.work.base)


def test_what_builds_generate_can_be_written_again(either, repo):
    write(repo, {".gitignore": "data/\n_version.py\n", "pkg/_version.py": "1", "pkg/m.py": ""})
    checkout = either.start()
    assert not (checkout.root / "pkg/_version.py").is_symlink()
    assert either.save(checkout).artifacts == ()
    assert either.save(checkout, {"pkg/_version.py": "22"}).files == ()
    assert (repo / "pkg/_version.py").read_text() == "1"


def test_a_link_to_code_elsewhere_is_not_copied_past_the_sandbox(desk, repo, tmp_path):
    write(tmp_path, {"private/settings.py": ""})
    (repo / "data/settings.py").symlink_to(tmp_path / "private/settings.py")
    assert (desk.start().root / "data/settings.py").is_symlink()


@pytest.mark.parametrize("mark", ["CMakeCache.txt", "meson-private/coredata.dat"])
def test_a_build_folder_that_compiles_the_users_sources_is_left_out(desk, repo, mark):
    write(repo, {f"outputs/release/{mark}": "", "outputs/plot.png": ""})
    assert [path.name for path in (desk.start().root / "outputs").iterdir()] == ["plot.png"]
