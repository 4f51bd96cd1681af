import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from repos import git
from scripts import write_file

import jupyter_agents as ja
from jupyter_agents.engine.thread import call
from jupyter_agents.store import schema
from jupyter_agents.store.home import project_home

RECORDS = Path(__file__).parents[1] / "records"


def test_a_newer_format_is_refused_and_left_alone(project, repo):
    path = project.engine.record.path
    project.close()
    with closing(sqlite3.connect(path)) as record:
        record.execute("PRAGMA user_version = 99")
        with pytest.raises(ja.Error, match="Upgrade"):
            ja.Project(repo)
        assert record.execute("PRAGMA user_version").fetchone() == (99,)


def test_migrations_run_in_order_and_whole(project, repo, monkeypatch):
    job = project.spawn("Job").wait()
    project.close()
    steps = ["CREATE TABLE later (x);", "INSERT INTO later VALUES (1); SELECT no_such_thing();"]
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, *steps])
    with pytest.raises(ja.Error):
        ja.Project(repo)
    schema.MIGRATIONS[-1] = "INSERT INTO later VALUES (2);"
    with ja.Project(repo) as again:
        assert again.engine.record.query("SELECT x FROM later") == [(2,)]
        assert again[job.id].report == "Done."


def test_a_damaged_record_says_so_and_harms_no_branch(project, model, repo, tmp_path):
    model.on("Job", [write_file("a.py", "A = 2\n")])
    branch, path = project.spawn("Job").wait().branch, project.engine.record.path
    project.close()
    for file in path.parent.glob("record.sqlite*"):
        file.unlink()
    path.write_text("Not a database. " * 100)
    with pytest.raises(ja.Error, match="damaged"):
        ja.Project(repo)
    path.rename(tmp_path / "aside")
    with ja.Project(repo) as again:
        again.clean()
    assert git(repo, "show", f"{branch}:a.py") == "A = 2"


def test_a_full_disk_stops_work_without_losing_it(project, model, repo):
    async def limit(pages):
        return project.engine.record.query(f"PRAGMA max_page_count = {pages}")[0][0]

    model.on("Job", [write_file("a.py", "A = 2\n"), "x" * 2_000_000])
    call(limit(call(limit(1)) + 100))
    job = project.spawn("Job").wait()
    assert job.status == "failed" and "disk may be full" in job.error
    assert git(repo, "show", f"{job.branch}:a.py") == "A = 2"
    call(limit(1_000_000))
    assert job.retry().wait().status == "done"


def test_it_holds_no_api_key(project, model):
    project.spawn("Job").wait()
    for file in project.engine.home.rglob("*"):
        assert not file.is_file() or model.api_key.encode() not in file.read_bytes()
    assert project.engine.home.stat().st_mode & 0o077 == 0


def test_a_copy_of_a_project_starts_its_own_record(project, repo, tmp_path):
    project.spawn("Job").wait()
    with ja.Project(shutil.copytree(repo, tmp_path / "copy")) as copy:
        assert (len(copy.instances), len(project.instances)) == (0, 1)


@pytest.mark.parametrize("stored", sorted(RECORDS.glob("*.sql")), ids=lambda path: path.stem)
def test_every_released_format_opens_whole(stored, repo, model):
    with closing(sqlite3.connect(project_home(repo) / "record.sqlite")) as record:
        record.executescript(stored.read_text())
        (events,) = record.execute("SELECT count(*) FROM events").fetchone()
    with ja.Project(repo, **model.settings) as p:
        assert len(ja.Group([*p.instances, *p.tasks, *p.runs]).events) == events
        assert (p["merged"].status, p["merged"].check_passed) == ("merged", True)
        assert p["merged"].files.path.tolist() == ["a.py"] and p["merged"].citations.valid.all()
        assert p["typed"].value == {"lines": 1} and p.instances.cost > 0 and p.grants
        assert p["task"].report == "Led." and p["task"].plan.instances[0] == p["task"].instances.ids
        assert p["run"].plan.status.tolist() == ["done"]
        # The server refuses its thinking block unless all before it is as it was.
        assert p.resume() == [p["interrupted"]] and p["interrupted"].wait().status == "done"
        assert "B = 1" in model.requests[0].results[0] and model.requests[0].blocks("thinking")
