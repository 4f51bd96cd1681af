import dataclasses
import io
import threading
from typing import TypedDict

import pandas as pd
import pytest
from IPython import InteractiveShell
from repos import commit

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call


@dataclasses.dataclass
class Verdict:
    leaks: bool
    count: int
    status: str


def judge(request):
    count = len(request.opening.split()[1])
    return [call("submit_result", value={"leaks": count > 1, "count": count, "status": "ok"})]


def test_a_typed_row_for_each_row_and_retry_redoes_only_failures(project, model):
    rows = pd.DataFrame({"the file": ["bb", "a", "bad"], "name": [1.5, None, 2]}, index=[7, 7, 3])
    model.on("Audit", judge)
    model.on("Audit bad", [Turn(stop_reason="refusal"), judge])
    group = project.map(
        "Audit {the file} {{now}}", rows, returns=Verdict, read_only=True, name="{the file}"
    )
    original, rows["name"] = rows.copy(), 0
    df = group.wait().df
    pd.testing.assert_frame_equal(df.iloc[:, :2], original)
    assert df.instance_name.tolist() == ["bb", "a", "bad"]
    assert df.status.tolist() == ["done", "done", "failed"]
    assert df.returned_status.iloc[0] == "ok"
    assert df.query("leaks")["count"].tolist() == [2]
    assert "refused" in df.error.iloc[2]
    assert len(group.where(status="failed").df[["the file", "leaks"]]) == 1

    for table in (df, group.events, group.files, group.citations, group.timeline().df):
        assert len(pd.read_parquet(io.BytesIO(table.to_parquet()))) == len(table)
        assert len(pd.read_csv(io.StringIO(table.to_csv()))) == len(table)
        assert table.groupby("id").size().sum() == len(table)

    model.on("Audit bad", lambda r: "Done." if r.results else judge(r)[0])
    before = len(model.requests)
    assert group.retry().wait().df["count"].tolist() == [2, 1, 3]
    assert all("Audit bad" in request.opening for request in model.requests[before:])


def test_an_unknown_column_starts_nothing(project):
    with pytest.raises(ValueError, match="Did you mean 'path'"):
        project.map("Read {path}", [{"path": "a.py"}], check="cat {pth}")
    assert not len(project.instances)


def test_adding_rows_pays_only_for_the_new_ones(repo, model):
    def run(rows):
        data = {"sales": pd.DataFrame({"units": [1, 2]})}
        with ja.Project(repo, **model.settings) as project:
            return project.map("Look at {x}", rows, data=data, read_only=True).wait().df.id.tolist()

    first = run(["a", "b", "a"])
    second = run(["c", "a", "b", "a"])
    assert len(set(first)) == 3
    assert second[1:] == first
    assert len(model.requests) == 4


def test_results_stream_and_columns_exist_before_them(project, model):
    go = threading.Event()
    model.on("Audit", judge)
    model.on("Audit slow", lambda r: [Turn("", *judge(r), hold=go)])
    group = project.map("Audit {x}", ["slow", "a"], returns=Verdict, read_only=True)
    assert group.df.query("leaks").empty
    arriving = group.as_completed()
    assert next(arriving).value.count == 1
    go.set()
    assert [instance.value.count for instance in arriving] == [4]


def test_cells_fill_scope_and_check_as_text(project, model, repo):
    name = "it's $(touch x); a.txt"
    model.on(
        "Write",
        [call("write_file", path=name, content="1"), call("write_file", path="b.py", content="")],
    )
    check = "test -f {f} && test -f '{f}' && test -f \"{f}\" && test ! -e x"
    (instance,) = project.map("Write {f}", [name], path_scope="{f}", check=check).wait()
    assert instance.check_passed
    assert instance.files.path.tolist() == [name]


def test_one_frame_for_sixteen_instances_is_stored_once(project, private_home):
    frame = pd.DataFrame({"n": range(100_000)})
    ja.Group(
        [project.spawn(f"Look {n}", data={"df": frame}, read_only=True) for n in range(16)]
    ).wait()
    assert len(list(private_home.rglob("*.pickle"))) == 1


@pytest.fixture
def attempts(project, model, repo):
    commit(repo, {"bench.py": "import a\nopen('log', 'w')\nprint(f'p95 of run 2: {1 / a.A}s')\n"})
    for n in (2, 0, 4):
        model.on(f"Try {n}", [call("write_file", path="a.py", content=f"A = {n}\n")])
    model.on("Try 9", Turn(stop_reason="refusal"))
    return project.map("Try {n}", [2, 0, 4, 9])


def test_best_by_a_command(attempts, repo):
    winner = attempts.best("python bench.py", minimize=True)
    assert attempts.df.score.fillna(-1).tolist() == [0.5, -1, 0.25, -1]
    winner.merge()
    assert (repo / "a.py").read_text() == "A = 4\n"
    assert not (repo / "log").exists()


def test_scores_overwrite_no_column(project, model):
    model.on("Rate", [call("submit_result", value={"score": 7})])
    group = project.map("Rate {n}", [1], returns=TypedDict("Rated", {"score": int}))
    for score in (1, 2):
        group.best(f"echo {score}")
    assert group.df[["score", "instance_score"]].values.tolist() == [[7, 2]]


def test_the_magic_maps_a_frame_with_data(project, model, monkeypatch, request, tmp_path):
    monkeypatch.chdir(project.path)
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path))
    request.addfinalizer(InteractiveShell.clear_instance)
    shell.push({"rows": pd.DataFrame({"the file": ["a.py"]}), "limit": 41})
    shell.run_cell("%load_ext jupyter_agents")
    shell.run_cell("%%agents map rows -o group --data limit --read-only\nRead {the file}")
    assert shell.user_ns["group"].wait().df["the file"].tolist() == ["a.py"]
    assert model.requests[0].opening.startswith("Read a.py")
    assert "`limit`: int: 41" in model.requests[0].opening


def test_best_by_a_column_or_a_function(attempts):
    assert attempts.best("n").id == attempts[2].id
    assert attempts.best(lambda one: len(one.report), minimize=True).id == attempts[0].id
    for nothing in ("scroe", "echo nan", "report"):
        with pytest.raises(ja.Refused, match="No instance has a score"):
            attempts.best(nothing)


def test_a_mask_from_df_picks_instances(project, model):
    model.on(
        "Row", lambda r: "Done." if r.turn else call("submit_result", value="b" in r.opening[:5])
    )
    model.on("Row c", [Turn("No.", stop_reason="refusal")])
    rows = pd.DataFrame({"key": ["a", "b", "c"]}, index=[7, 7, 2])
    group = project.map("Row {key}", rows, read_only=True, returns=bool).wait()
    assert group[group.df.value].df.key.tolist() == ["b"]
    assert group[[2, 0]] == [group[2], group[0]]
    unique = ja.Group(group)
    assert unique[unique.df.value[::-1]] == [group[1]]
