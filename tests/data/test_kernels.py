import asyncio
import importlib
import json
import os
import subprocess
import sys
import threading

import nbformat
import pandas as pd
import psutil
import pytest
from nbclient import NotebookClient
from repos import commit

import jupyter_agents as ja
from jupyter_agents.agent.tools.run_python import run_python
from jupyter_agents.core.errors import ToolError
from jupyter_agents.testing import Turn, call
from jupyter_agents.workspace.commands.sandbox import sandbox_problem
from jupyter_agents.workspace.kernels import memory

GB = 1 << 30
FIGURE = "import matplotlib.pyplot as plt; plt.plot([1, 2]);"


def cells(*sources, **options):
    return [call("run_python", code=source, **options) for source in sources]


def kernels():
    found = []
    for process in psutil.Process().children(recursive=True):
        if "ipykernel_launcher" in (process.as_dict(["cmdline"])["cmdline"] or []):
            found.append(process)
    return found


def test_the_definition_is_short():
    assert len(json.dumps(run_python.definition)) < 600


def test_a_kernel_of_its_own_with_the_data_as_it_was(project, model, repo, monkeypatch):
    commit(repo, {"analysis/shapes.py": "class Box:\n    side = 4\n", "json.py": "1 / 0"})
    monkeypatch.syspath_prepend(repo / "analysis")
    box = importlib.import_module("shapes").Box()
    sales, go = pd.DataFrame({"units": [3, 4]}), threading.Event()
    script = cells(
        "total = int(sales.units.sum()); sales.drop(0, inplace=True)",
        "total, box.side, double(2)",
        "import os; open('made.txt', 'w').write('x'); print(os.getcwd())",
        "exit(); input()",
        "!echo from the shell",
    )
    model.on("Count", [Turn("", script[0], hold=go), *script[1:]])
    instance = project.spawn("Count", data={"sales": sales, "box": box, "double": lambda x: 2 * x})
    sales.loc[0, "units"] = 100
    go.set()
    assert instance.wait().status == "done"
    assert "2 rows x 1 columns: units (int64)" in model.requests[0].opening
    _, values, folder, asked, shell = model.requests[-1].results
    assert values == "(7, 4, 4)"
    assert os.path.samefile(folder, instance.path)
    assert "StdinNotImplementedError" in asked
    assert "from the shell" in shell
    assert instance.files.path.tolist() == ["made.txt"]
    assert sales.units.tolist() == [100, 4]
    assert not (repo / "made.txt").exists()
    assert not kernels()


def test_a_hang_or_a_crash_restarts_it(project, model):
    hang = cells("y = 1; print('so far', flush=True)\nwhile True: pass", timeout=1)
    model.on("Break", [*hang, *cells("import os; os._exit(1)", "x, 'y' in dir()")])
    assert project.spawn("Break", data={"x": 5}, read_only=True).wait().status == "done"
    hung, crashed, after = model.requests[-1].results
    assert hung.startswith("so far")
    assert "restarted. The cell timed out" in hung
    assert "restarted. It crashed" in crashed
    assert after == "(5, False)"


def test_outputs_are_bounded(project, model):
    script = cells(
        "print('start'); print('x' * 20_000_000); print('end')",
        "for i in range(500): display(i)",
        "from IPython.display import Image; Image(b'\\x89PNG\\r\\n\\x1a\\nbroken')",
        "import PIL.Image\nfor i in range(10): display(PIL.Image.new('RGB', (9000, 10)))",
    )
    model.on("Flood", script)
    instance = project.spawn("Flood", read_only=True).wait()
    long, many, broken, images = model.requests[-1].results
    assert (long[:5], long[-3:], len(long) < 21_000) == ("start", "end", True)
    assert "460 outputs cut" in many
    assert many.endswith("499")
    assert "Image not shown" in broken
    assert images.count("Image not shown") == 2
    assert len(instance.events.to_csv()) < 200_000


def test_cancelling_stops_the_kernel(project, model):
    started = threading.Event()
    model.on("Spin", [*cells("1"), lambda request: started.set() or cells("while True: pass")[0]])
    instance = project.spawn("Spin", read_only=True)
    assert started.wait(60)
    (kernel,) = kernels()
    instance.cancel()
    assert instance.wait().status == "cancelled"
    assert not kernel.is_running()


def test_figures_reach_the_model_and_the_notebook_runs_again(project, model, repo, tmp_path):
    script = [
        call("write_file", path="helper.py", content="FACTOR = 3\n"),
        *cells("import helper; print(helper.FACTOR * x); open('b.py', 'w').close()", FIGURE),
        *cells("1 / 0", "import os; os._exit(1)"),
        "It is 15. ![](http://example.invalid/x)",
    ]
    model.on("Plot", script)
    instance = project.spawn("Plot it", data={"x": 5}).wait()
    assert model.requests[-1].blocks("tool_result")[2]["content"][1]["type"] == "image"

    file = instance.to_notebook(tmp_path / "out" / "plot.ipynb")
    notebook = nbformat.read(file, 4)
    nbformat.validate(notebook)
    assert "Plot it" in notebook.cells[0].source
    assert "It is 15." in notebook.cells[-1].source
    assert "![" not in notebook.cells[-1].source
    for _ in ("as written", "as run again"):
        outputs = [out for cell in notebook.cells for out in cell.get("outputs", ())]
        assert outputs[0].text == "15\n"
        assert "image/png" in outputs[1].data
        NotebookClient(notebook, resources={"metadata": {"path": file.parent}}).execute()
    assert (repo / "b.py").read_text() == "B = 1\n"

    assert instance.to_notebook(file) == file
    notebook.cells.append(nbformat.v4.new_markdown_cell("Mine"))
    nbformat.write(notebook, file)
    with pytest.raises(ja.Refused, match="not an unedited export"):
        instance.to_notebook(file)


def test_the_notebook_of_a_project_in_a_sub_folder_has_its_changes(repo, model, tmp_path):
    model.on("Note", [call("write_file", path="notes.md", content="New\n")])
    with ja.Project(repo / "docs", **model.settings) as project:
        notebook = nbformat.read(project.spawn("Note").wait().to_notebook(tmp_path), 4)
    code = notebook.cells[1].source + "\nprint(open('notes.md').read())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "New"
    assert (repo / "docs/notes.md").read_text() == "# Notes\n"


def test_a_table_comes_back_as_parquet_and_never_as_a_pickle(project, model):
    folder = "." if sandbox_problem() else "/tmp"  # which is private only in a sandbox
    code = f"""
import pandas as pd
table = pd.DataFrame(dict(day=pd.to_datetime(['2024-01-02'])), index=pd.Index(['a'], name='key'))
table.to_pickle('fake.parquet')
table.to_parquet(path := '{folder}/table.parquet')
print(path)"""
    script = [*cells(code), call("submit_result", value="fake.parquet")]
    model.on("Tabulate", [*script, lambda r: call("submit_result", value=r.results[0])])
    instance = project.spawn("Tabulate", returns=pd.DataFrame).wait()
    assert "Invalid value" in model.requests[-1].results[1]
    assert instance.value.loc["a", "day"] == pd.Timestamp("2024-01-02")
    assert instance.df.to_parquet()


def test_kernels_wait_for_memory(monkeypatch):
    monkeypatch.setattr(memory, "measure", lambda: (4 * GB, 10 * GB))
    monkeypatch.setattr(memory, "POLL_SECONDS", 0)

    async def main():
        first, second = memory.Claim(2 * GB), memory.Claim(2 * GB)
        await first.acquire()
        waiting = asyncio.create_task(second.acquire())
        for _ in range(10):
            await asyncio.sleep(0)
        assert not waiting.done()
        first.release()
        await waiting
        second.release()
        with pytest.raises(ToolError, match="too little free memory"):
            await memory.Claim(4 * GB).acquire()

    asyncio.run(main())


def test_a_kernel_gives_way_when_memory_runs_out(project, model, monkeypatch):
    def squeeze(request):
        monkeypatch.setattr(memory, "measure", lambda: (GB // 10, 10 * GB))
        return cells("import time; time.sleep(100)")[0]

    model.on("Grow", [*cells("1"), squeeze])
    assert project.spawn("Grow", read_only=True).wait().status == "done"
    assert "Memory was running out" in model.requests[-1].last


@pytest.mark.skipif(not os.path.exists("/proc/self/cgroup"), reason="Only Linux has cgroups")
def test_a_containers_limit_counts(tmp_path):
    files = {"memory.max": 1000, "memory.current": 900, "memory.stat": "inactive_file 300"}
    files |= {"memory/memory.limit_in_bytes": 1000, "memory/memory.usage_in_bytes": 900}
    (tmp_path / "memory").mkdir()
    for name, content in (files | {"memory/memory.stat": "total_inactive_file 300"}).items():
        (tmp_path / name).write_text(f"{content}\n")
    assert memory.measure(tmp_path) == (400, 1000)
