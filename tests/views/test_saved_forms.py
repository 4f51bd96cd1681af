"""What stands in for a live view: static HTML, plain text, and the plan's graph."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import nbformat
from hypothesis import given
from hypothesis import strategies as st
from lab import opening
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from jupyter_agents.testing import call
from jupyter_agents.views import queries, static
from jupyter_agents.views.plan import graph
from jupyter_agents.views.sections import Board

MARKUP = '<img src=x onerror="go()"><script>go()</script>'


def tags_in(html):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: found.add(tag)
    parser.feed(html)
    return found


def test_a_batch_run_saves_small_final_cards(repo, model):
    edit = call("write_file", path="a.py", content="A = 2\n")
    model.on("Edit", [edit, "It is two now. " + "More. " * 80_000])
    sources = [
        opening(model),
        "%%agents spawn -o fix\nEdit a.py",
        "fix.wait().diff()",
        "p.map('Count to {n}', [{'n': n} for n in range(40)], read_only=True).wait()",
        "%agents dashboard",
        "p.roles",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(
        notebook, kernel_name="python3", resources={"metadata": {"path": repo}}
    ).execute()

    assert len(nbformat.writes(notebook)) < 100_000
    page, _ = HTMLExporter(template_name="basic").from_notebook_node(notebook)
    for text in ("It is two now.", "+A = 2", "40 done", "Needs you", "explore:", "Not live."):
        assert text in page
    assert "widget-view" not in page
    assert "· done ·" in notebook.cells[1].outputs[0].data["text/plain"]


def test_a_models_text_stays_text(project, model):
    edit = call("write_file", path="<b>.py", content=f"{MARKUP}\x1b[2J\u202e\n")
    model.on("Write", [edit, f"{MARKUP}\x1b[2J ![a](http://x.invalid) [b](/logout)"])
    writer = project.spawn(f"Write {MARKUP}").wait()
    record = project.engine.record
    group = queries.Group(queries.Group.key_for(record, [writer.id]))
    pages = [
        static.agent(queries.Agent(writer.id).read(record)),
        static.group(group.read(record)),
        static.board(Board().read(record)),
        writer.diff()._repr_html_(),
    ]
    for page in pages:
        assert "&lt;script&gt;" in page
        assert not tags_in(page) & {"a", "img", "script"}
    for text in (repr(writer), repr(writer.diff())):
        assert "⟨U+001B⟩[2J" in text
        assert not re.search("[\x1b\u202e]", text)
    assert "\x1b[2J\u202e" in str(writer.diff())


def test_a_binary_patch_is_not_printed(project, model):
    model.on("Make", [call("run_command", command="head -c 9000 /dev/zero > 0.bin; echo 2 > a.py")])
    diff = project.spawn("Make files").wait().diff()
    assert "literal 9000" in str(diff)
    assert "literal" not in repr(diff)
    assert "+2" in repr(diff)


@given(st.lists(st.tuples(st.text(), st.sets(st.integers(0, 12))), max_size=10))
def test_any_plan_draws_with_no_two_steps_in_one_place(parts):
    steps = [
        {"id": str(n), "role": text, "outcome": text + MARKUP, "depends_on": list(map(str, needs))}
        for n, (text, needs) in enumerate(parts)
    ]
    nodes = ElementTree.fromstring(graph(steps)).findall("{*}g")
    assert len({node.get("transform") for node in nodes}) == len(steps)
    assert not tags_in(graph(steps)) & {"img", "script"}


def test_a_step_is_drawn_right_of_what_it_depends_on():
    needs = {"last": ["first", "middle"], "middle": ["first"], "first": []}
    svg = graph([{"id": id, "depends_on": on} for id, on in needs.items()])
    last, middle, first = map(int, re.findall(r"translate\((\d+)", svg))
    assert first < middle < last
