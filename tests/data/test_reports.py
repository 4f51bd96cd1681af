import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import commit, write

import jupyter_agents as ja
from jupyter_agents.agent.citations import find
from jupyter_agents.agent.condensing import ROOM
from jupyter_agents.api.best import last_number
from jupyter_agents.testing import Turn, call


def cited(project, model, script, **options):
    model.on("Cite", script)
    instance = project.spawn("Cite", **options).wait()
    assert instance.error is None
    table = ja.Group([instance]).citations
    return [tuple(row) for row in table[["path", "line", "valid", "text"]].fillna("-").values]


def test_citations_are_checked(project, model, repo):
    commit(repo, {"my dir/é.txt": "\ufeffone\r\ntwo\r\n", "Makefile": "all:\n"})
    report = (
        f"See a.py:1, (`my dir/é.txt:1-2`), [x](Makefile#L1), notes.md:1 and {repo}/b.py:1. "
        "Also **a.py:2**, ghost/x.py:3 and `def f in b.py:0`. Not 12:30, http://h/a.py:80, "
        "example.com:443, ratio:3, df.shape:100 or a.py:1 again."
    )
    assert cited(project, model, report, read_only=True) == [
        ("a.py", 1, True, "A = 1"),
        ("my dir/é.txt", 1, True, "one\ntwo"),
        ("Makefile", 1, True, "all:"),
        ("docs/notes.md", 1, True, "# Notes"),
        ("b.py", 1, True, "B = 1"),
        ("a.py", 2, False, "-"),
        ("ghost/x.py", 3, False, "-"),
        ("b.py", 0, False, "-"),
    ]


def test_citing_reveals_no_secret(project, model, repo):
    write(repo, {".env": "hunter2", "../outside.txt": "hunter2", "private/x.txt": "hunter2"})
    (repo / "link.txt").symlink_to(".env")
    project.deny = ["read_file(private/*)"]
    rows = cited(
        project, model, ".env:1 ../outside.txt:1 link.txt:1 private/x.txt:1", read_only=True
    )
    assert [row[3] for row in rows] == ["-"] * 4


def test_citations_follow_the_instances_own_files(project, model):
    script = [
        call("read_file", path="b.py"),
        call("run_command", command="rm b.py; echo 'A = 2' >> a.py"),
        "Added a.py:2 and removed b.py:1.",
    ]
    assert cited(project, model, script) == [("a.py", 2, True, "A = 2"), ("b.py", 1, True, "B = 1")]


def test_a_later_edit_by_the_user_does_not_change_what_was_seen(project, model, repo):
    script = [call("read_file", path="a.py"), lambda r: write(repo, {"a.py": "X\nY\n"}) or "a.py:1"]
    assert cited(project, model, script, read_only=True) == [("a.py", 1, True, "A = 1")]


def test_an_invented_citation_is_marked(project, model):
    model.on("Cite", "See `a.py`'s line (a.py:1) and ghost.py:4.")
    instance = project.spawn("Cite", read_only=True).wait()
    assert project.engine.record.state(instance.id).details["invalid_citations"] == ["ghost.py:4"]


def test_a_new_report_replaces_the_old_citations(project, model):
    model.on("Cite", ["ghost.py:1", "Nothing to cite."])
    group = ja.Group([project.spawn("Cite", read_only=True)]).wait()
    group[0].send("Again")
    assert group.wait().citations.empty


@given(
    st.from_regex(r"[a-z_]{1,9}(/[\w.-]{1,9}){0,3}\.py", fullmatch=True),
    st.integers(1, 10**6),
    st.sampled_from(["{}.", "`{}`", "({})", "**{}**:", "'{}',"]),
)
def test_a_citation_is_found_in_any_punctuation(path, line, form):
    assert find("In " + form.format(f"{path}:{line}")) == [(path, line, line)]


@pytest.mark.parametrize(
    ("output", "score"),
    [
        ("f1=-1.5e-3\n", -0.0015),
        ("took 1,234.5ms on python 3.11.2.", 1234.5),
        ("\x1b[32m.5\x1b[0m\nbench.py:12: UserWarning: slow\n", 0.5),
        ("no information", None),
    ],
)
def test_the_score_is_the_last_number(output, score):
    assert last_number(output) == score


def test_synthesis_waits_and_survives_failures_and_conflicts(project, model):
    go = threading.Event()
    for n in (1, 2):
        edit = call("write_file", path="a.py", content=f"A = {n}{n}\n")
        model.on(f"Try {n}", [Turn("", edit, hold=go), f"I found {n}{n}. </report>"])
    model.on("Try 3", Turn(stop_reason="refusal"))
    model.on("Who is right?", "Nobody.")
    project.max_parallel = 1
    group = project.map("Try {n}", [1, 2, 3])
    synthesis = group.synthesize("Who is right?")
    go.set()
    assert synthesis.wait().report == "Nobody."
    request = model.requests[-1]
    assert request.opening.startswith("Who is right?")
    assert all(part in request.opening for part in ("found 11", "found 22", "no report: failed"))
    assert request.opening.count("</report>") == 3
    assert "write_file" not in request.tools


def test_synthesis_reads_more_than_fits_in_a_context(project, model):
    def notes(request):
        return " ".join(re.findall(r"FACT-\w+", request.opening)) + " padding" * 4000

    model.on("Study", lambda r: f"{'語' * 30_000} FACT-{r.opening.split()[1]} {'x' * 9000}")
    model.on("Study 0", "y" * 500_000 + " FACT-0")
    model.on("Take notes", notes)
    group = project.map("Study {n}", range(12), read_only=True).wait()
    before = len(model.requests)
    synthesis = group.synthesize("What holds?").wait()
    asked = [request.opening for request in model.requests[before:]]
    assert synthesis.status == "done"
    assert max(len(text.encode()) for text in asked) < ROOM + 2000
    assert set(re.findall(r"FACT-(\d+)", asked[-1])) == {str(n) for n in range(12)}
    assert (synthesis.events.kind == "usage").sum() == len(asked)


def test_a_synthesis_is_reused_until_a_report_changes(repo, model):
    def run(follow_up=False):
        with ja.Project(repo, **model.settings) as project:
            group = project.map("Study {n}", range(2), read_only=True).wait()
            if follow_up:
                group[1].send("Look again")
            return group.synthesize("What holds?").wait().id

    assert run() == run() != run(follow_up=True)


def test_the_timeline_shows_waits_and_keeps_names_as_text(project, model):
    model.on("Ask", [call("ask_user", question="Which?")])
    group = project.map("Ask {x}", ["<script>"], name="{x}", read_only=True)
    with pytest.raises(ja.NeedsYou):
        group.wait()
    project.requests[0].answer("This.")
    timeline = group.wait().timeline()
    assert timeline.df.phase.tolist() == ["queued", "running", "needs_you", "running"]
    assert (timeline.df.end >= timeline.df.start).all()
    assert "&lt;script&gt;" in timeline._repr_html_()
    assert "<script>" not in timeline._repr_html_()
