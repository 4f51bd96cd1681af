import os
import shutil

import pytest
from desk import Desk
from repos import commit, write
from scripts import run_command

from jupyter_agents.workspace import disk


def test_a_follow_up_keeps_artifacts_outside_the_scope(project, model, repo):
    commit(repo, {".gitignore": "outputs/\n"})
    train = run_command("mkdir outputs; echo weights > outputs/model.pkl")
    model.on("Train", [train, "Trained.", "It went well.", run_command("cat outputs/*"), "Done."])
    instance = project.spawn("Train", path_scope="docs").wait()
    project.clean()
    instance.send("How did it go?").wait()
    assert [path.read_text() for path in instance.artifacts] == ["weights\n"]
    instance.send("Show it").wait()
    assert "weights" in model.requests[-1].results[-1]
    assert instance.fetch() == [repo / "outputs/model.pkl"]


def test_an_artifact_outlasts_the_rule_that_ignored_it(repo, tmp_path):
    with Desk(repo, tmp_path / "home") as desk:
        work = desk.did({"out/.gitignore": "*.pkl\n", "out/m.pkl": "weights"}, path_scope=("docs",))
        work = desk.release(desk.resume(desk.release(work)).work)
        assert desk.fetch(work) == [repo / "out/m.pkl"]


@pytest.mark.parametrize("taken", ["scratch", "scratch/a", "scratch/b"])
def test_erasing_beside_another_eraser(tmp_path, monkeypatch, taken):
    write(tmp_path, {"scratch/a/1": "", "scratch/b/2": ""})

    def unlink_second(*arguments, **options):
        monkeypatch.undo()
        shutil.rmtree(tmp_path / taken)
        os.unlink(*arguments, **options)

    monkeypatch.setattr(os, "unlink", unlink_second)
    disk.erase(tmp_path / "scratch")
    assert not (tmp_path / "scratch").exists()
