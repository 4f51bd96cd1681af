import asyncio
import datetime
import functools
import json
import sys
import threading

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from jupyter_agents.testing import call


def test_schemas_arguments_and_results(project, model):
    def weekday(day: datetime.date, /, names: list[str] | None = None, key="hunter2"):
        """The day of the week."""
        return {"day": day.weekday()}

    async def table(rows: int, token: str):
        await asyncio.sleep(0)
        return pd.DataFrame({"n": range(rows)}) if rows else sys.exit(token)

    calls = [call("weekday", day="2024-01-02"), call("weekday", day="soon")]
    model.on("Use", [*calls, call("table", rows=0, token="x"), call("table", rows=2)])
    tools = [weekday, functools.partial(table, token="bound")]
    assert project.spawn("Use", tools=tools, read_only=True).wait().status == "done"
    offered = {tool["name"]: tool for tool in model.requests[0].body["tools"]}
    assert offered["weekday"]["description"] == "The day of the week."
    assert offered["weekday"]["input_schema"]["required"] == ["day"]
    assert list(offered["table"]["input_schema"]["properties"]) == ["rows"]
    assert "hunter2" not in json.dumps(offered)
    day, invalid, failed, rows = model.requests[-1].results
    assert (day, failed, rows) == ('{"day":1}', "SystemExit: bound", ",n\n0,0\n1,1\n")
    assert invalid.startswith("Invalid arguments: day")


def test_a_function_that_blocks_holds_up_nobody(project, model):
    entered, release = threading.Semaphore(0), threading.Event()

    def block() -> bool:
        entered.release()
        return release.wait(60)

    model.on("Block", [call("block"), lambda request: request.last])
    project.max_parallel = 13
    blocked = project.map("Block {n}", range(12), tools=[block], read_only=True)
    assert all(entered.acquire(timeout=60) for _ in blocked)
    assert project.spawn("Go on").wait(60).status == "done"
    blocked[0].cancel()
    assert blocked[0].wait(60).status == "cancelled"
    release.set()
    assert blocked.wait().df.report[1:].tolist() == ["true"] * 11


def test_async_functions_can_share_a_lock(project, model):
    barrier = asyncio.Barrier(2)

    async def meet() -> int:
        return await barrier.wait()

    model.on("Meet", [call("meet"), lambda request: request.last])
    group = project.map("Meet {n}", [1, 2], tools=[meet], read_only=True)
    assert sorted(group.wait(60).df.report) == ["0", "1"]


def test_what_cannot_be_a_tool_is_refused_at_the_call(project):
    def takes_a_frame(frame: pd.DataFrame): ...

    def read_file(path: str): ...

    for tool, why in [(takes_a_frame, "takes_a_frame"), (lambda: 1, "def"), (read_file, "Rename")]:
        with pytest.raises((TypeError, ValueError), match=why):
            project.spawn("Use", tools=[tool])


def test_prints_go_to_the_cell_that_spawned(repo, model):
    model.on("Talk", [call("plain"), call("awaited")])
    spawn = f"""
import sys, threading, jupyter_agents as ja
go, cells = threading.Event(), []
def plain():
    go.wait()
    print("plain", flush=True)
    cells.append(sys.stdout.parent_header["msg_id"])
async def awaited():
    print("awaited", flush=True)
    cells.append(sys.stdout.parent_header["msg_id"])
here = sys.stdout.parent_header["msg_id"]
project = ja.Project({str(repo)!r}, **{model.settings!r})
talk = project.spawn("Talk", tools=[plain, awaited], read_only=True)"""
    later = "go.set(); talk.wait(); assert cells == [here, here]"
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, (spawn, later))])
    NotebookClient(notebook).execute()
    assert notebook.cells[1].outputs == []
