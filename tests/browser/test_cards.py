"""What cards show and do. The work runs in this process, and the page has no kernel."""

import io
import re
import shutil
import threading

import nbformat
import pytest
from github import URL, github
from lab import button, jupyter_server, tab
from PIL import Image
from playwright.sync_api import expect
from repos import commit, git
from scripts import until

import jupyter_agents as ja
from jupyter_agents.testing import Turn, call


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """Its `gh`, and only its, reaches a stand-in for GitHub."""
    folder, patch = tmp_path_factory.mktemp("jupyter"), pytest.MonkeyPatch()
    with github(patch, folder / "gh") as host, jupyter_server(folder) as server:
        patch.undo()
        server.github = host
        yield server


def write(path, content):
    return call("write_file", path=path, content=content)


def online(command):
    return call("run_command", command=command, network=True)


def test_streaming_stopping_restoring_and_discarding(lab, project, model):
    slow = Turn("Reading on. " * 300, deltas=300, gap=0.3)
    model.on("Edit", [Turn("", write("a.py", "A = 2\n")), slow])
    fix = project.spawn("Edit a.py", name="fix", path_scope=["a.py"])
    card = lab.show(fix)
    expect(card.locator(".ja-stream")).to_contain_text("Reading on. Reading on.")
    for fact in (fix.id, "Running", "claude-sonnet", "worktree", "agents/instance/", "scope a.py"):
        expect(card).to_contain_text(fact)

    for action, status in [("Stop", "cancelled"), ("Restore", "done"), ("Discard", "discarded")]:
        button(card, action).click()
        expect(card.get_by_role("status")).to_have_text(status.capitalize())
        assert fix.status == status


def test_requests_of_every_kind(lab, project, model, serious_findings):
    question = call("ask_user", question="Which unit?", choices=["cents", "dollars"])
    calls = [online("echo a\u202eb\u200b"), online("echo 1"), online("echo 1"), question, question]
    model.on("Ask", [Turn("", each) for each in calls])
    asker = project.spawn("Ask away")
    card = lab.show(asker)
    expect(card.locator(".ja-request pre")).to_have_text("echo aU+202EbU+200B")
    assert not serious_findings()
    card.get_by_label("Why not").fill("Use the cache.")
    button(card, "Deny").click()
    expect(card.locator(".ja-request pre")).to_have_text("echo 1")
    button(card, "Always allow").click()
    button(card, "dollars").click()
    until(lambda: model.requests[-1].turn == 4 and project.requests)
    box = card.locator(f'[data-request="{project.requests[0].id}"]')
    box.get_by_label("Your answer").press_sequentially("add")  # a notebook's own keys
    lab.page.keyboard.press("Enter")
    asker.wait(60)
    denied, _, _, *answers = model.requests[-1].results
    assert "Use the cache." in denied
    assert answers == ["dollars", "add"]
    assert project.grants

    poor = project.spawn("Spend a little", spend_limit=0.000001)
    card = lab.show(poor)
    card.get_by_label("New limit").fill("lots")
    button(card, "Raise the limit").click()
    expect(card.get_by_role("alert")).to_contain_text("as a number")
    card.get_by_label("New limit").fill("5")
    button(card, "Raise the limit").click()
    assert poor.wait(60).status == "done"


def test_overlap_conflict_resolve_and_undo(lab, project, model, repo):
    lines = "".join(f"x{n} = {n}\n" for n in range(9))
    commit(repo, {"a.py": lines})
    model.on("Edit", [Turn("", write("a.py", lines + "end = 1\n")), "Edited."])
    card = lab.show(project.spawn("Edit a.py").wait(60))
    (repo / "a.py").write_text("mine = 1\n" + lines)
    button(card, "Merge").click()
    button(card, "Merge into my working files").click()
    expect(card).to_contain_text("Merged 1 file into your working files")
    assert (repo / "a.py").read_text() == f"mine = 1\n{lines}end = 1\n"
    button(card, "Undo").click()
    expect(button(card, "Merge")).to_be_enabled()
    assert (repo / "a.py").read_text() == "mine = 1\n" + lines

    commit(repo, {"a.py": lines + "end = 2\n"})
    model.on("Edit", ["", "", Turn("", write("a.py", lines + "end = 3\n")), "Redone."])
    button(card, "Merge").click()
    button(card, "Resolve").click()
    expect(card).to_contain_text("Redone.")
    button(card, "Merge").click()
    expect(card).to_contain_text("as commit")
    assert git(repo, "show", "HEAD:a.py").endswith("end = 3")


def picture(colour):
    Image.new("RGB", (80, 40), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def test_every_kind_of_change(lab, project, model, repo, serious_findings):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("rate = 0.1")])
    files = {
        "n.ipynb": nbformat.writes(notebook),
        "p.png": picture("red"),
        "q.png": picture("blue"),
    }
    commit(repo, files)
    command = (
        "sed -i s/0.1\\\"/0.2\\\"/ n.ipynb; cp q.png p.png; mv b.py c.py; printf '\\0\\1' > d.bin;"
        "seq 10000 > z.txt; echo 'A = 2' > a.py; mkdir -p outputs; echo 1 > outputs/model.pkl"
    )
    model.on("Change", [Turn("", call("run_command", command=command)), "Changed."])
    project.ask = "never"
    change = project.spawn("Change everything").wait(60)
    card = lab.show(change)
    tab(card, "Changes").click()
    for text in ("b.py → c.py", "A binary file.", "Cell 1 · code · modified", "rate = 0.2"):
        expect(card).to_contain_text(text)
    expect(card.get_by_role("img", name=re.compile("p.png"))).to_have_count(2)
    assert card.locator(".ja-source").count() < 500
    button(card, "Side by side").click()
    expect(card.locator(".ja-diff-row").first.locator(".ja-source")).to_have_text(
        ["A = 1", "A = 2"]
    )
    expect(card.locator(".ja-split")).to_have_count(2)  # not z.txt, which has one side
    button(card, "Side by side").click()
    card.locator(".ja-files").evaluate("box => box.scrollTop = box.scrollHeight")
    expect(card.locator(".ja-source").last).to_have_text("10000")
    assert card.locator(".ja-source").count() < 1000
    card.locator(".ja-fold-head button", has_text="z.txt").click()
    assert not serious_findings()

    card.get_by_label("Pick a.py").check()
    button(card, "Merge 1 file").click()
    expect(card).to_contain_text("Merged 1 file")
    assert git(repo, "show", "--name-only", "--format=") == "a.py"

    tab(card, "Artifacts").click()
    button(card, "Copy to the project").click()
    expect(card).to_contain_text("Copied 1 file")
    assert (repo / "outputs/model.pkl").read_text() == "1\n"


def test_awkward_lines_in_a_diff(lab, project, model, repo):
    commit(repo, {"dos.py": "x = 1\r\ny = 1\r\n", "q.sql": "-- old\nselect 1"})
    command = (
        r"printf 'A = 1\r\n' > a.py; sed -i s/y/z/ dos.py; printf '++ new\nselect 1' > q.sql;"
        r"printf 'caf\351\n' > text.txt"
    )
    model.on("Change", [call("run_command", command=command)])
    project.ask = "never"
    card = lab.show(project.spawn("Change them").wait(60))
    tab(card, "Changes").click()
    expect(card.locator(".ja-source.ja-removed")).to_have_text(["A = 1", "y = 1", "-- old"])
    added = ["A = 1U+000D", "z = 1", "++ new", re.compile("^caf.")]
    expect(card.locator(".ja-source.ja-added")).to_have_text(added)


def test_long_lines_paths_and_notebooks(lab, project, model, repo):
    cells = [nbformat.v4.new_code_cell(f"old_{n} = 1") for n in range(40)]
    deep = "deep/" * 40 + "name.py"
    files = {
        "a.ipynb": nbformat.writes(nbformat.v4.new_notebook(cells=cells)),
        "a.js": "old;" * 4000 + "last\n",
        deep: "x = f(1)\n\ny = g(1)\n",
    }
    commit(repo, files)
    command = rf"sed -i s/old/new/g a.ipynb a.js; printf 'x = f(2)\n\nz = g(1)\ny = z\n' > {deep}"
    model.on("Change", [call("run_command", command=command)])
    project.ask = "never"
    card = lab.show(project.spawn("Change them").wait(60))
    tab(card, "Changes").click()
    notebook, script, module = (card.locator(".ja-file").nth(n) for n in range(3))
    expect(notebook.locator(".ja-added.ja-source")).to_have_count(30)
    button(notebook, "Show more (10)").click()
    expect(notebook).to_contain_text("new_39")

    expect(script).not_to_contain_text("last")
    button(script.locator(".ja-added"), "Show more (6,004)").click()
    expect(script).to_contain_text("new;last")

    expect(module.locator(".ja-marked")).to_have_text(["1", "2"])
    assert module.get_by_text("name.py").evaluate("name => name.scrollWidth <= name.clientWidth")


def test_prose_stays_readable(lab, project, model):
    words = "\u26a0\ufe0f Prêt\u00a0? می\u200cرود"
    model.on("Ask", [call("ask_user", question=f"{words}\u202e"), "> " * 9000 + "Deep."])
    card = lab.show(project.spawn("Ask away"))
    expect(card.locator(".ja-request .ja-text")).to_contain_text(words)
    expect(card.locator(".ja-request .ja-hidden")).to_have_text(["U+202E"])
    button(card, "Decline").click()
    expect(card.locator(".ja-markdown")).to_contain_text("Deep.")


def test_comments_follow_ups_and_branches(lab, project, model, repo):
    model.on("Edit", [Turn("", write("a.py", "A = 2\nC = 3\n")), "Edited.", "Noted.", "Again."])
    card = lab.show(project.spawn("Edit a.py").wait(60))
    tab(card, "Changes").click()
    for line, text in [(1, "Why two?"), (2, "Drop this.")]:
        card.get_by_title(f"Comment on line {line}").last.click()
        lab.page.keyboard.type(text)
    button(card, "Side by side").click()
    expect(card.get_by_label("Your comment")).to_have_count(2)
    expect(button(card, "Side by side")).to_be_focused()
    button(card, "Send 2 comments").click()
    tab(card, "Report").click()
    expect(card).to_contain_text("Noted.")
    assert "a.py:1\n> A = 2\nWhy two?\n\na.py:2\n> C = 3\nDrop this." in model.requests[-1].last

    button(card, "Follow up").click()
    lab.page.keyboard.type("Once more\n")
    expect(card).to_contain_text("Again.")

    button(card, "open a pull request").click()
    button(card, "Push and open").click()
    expect(card.get_by_role("alert")).to_contain_text(re.compile("remote|gh"))

    card.get_by_title("Change the branch").click()
    lab.page.keyboard.type("my-fix\n")
    expect(card.get_by_title("Change the branch")).to_have_text("my-fix")
    assert git(repo, "show", "my-fix:a.py") == "A = 2\nC = 3"


@pytest.mark.skipif(not shutil.which("gh"), reason="needs GitHub's gh")
def test_a_pull_request(lab, project, model, repo, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(repo, "remote", "add", "origin", URL)
    git(repo, "config", "remote.origin.pushurl", str(tmp_path / "remote.git"))
    git(repo, "push", "origin", "main")
    model.on("Edit", [write("a.py", "A = 2\n"), "Edited."])
    card = lab.show(project.spawn("Edit a.py").wait(60))
    button(card, "open a pull request").click()
    expect(card).to_contain_text("This pushes its changes")
    assert not lab.server.github.pulls
    button(card, "Push and open").click()
    link = card.get_by_role("link", name="pull request (open)")
    expect(link).to_have_attribute("href", f"{URL}/pull/1")
    expect(button(card, "Push and open")).to_have_count(0)
    (pull,) = lab.server.github.pulls.values()
    assert git(tmp_path / "remote.git", "show", f"{pull['headRefName']}:a.py") == "A = 2"


def test_what_a_merge_leaves_out(lab, project, model, repo):
    command = f"echo 'A = 2' > a.py; echo 'B = 2' > b.py; ln -s {repo}/b.py link.py"
    model.on("Link", [call("run_command", command=command)])
    project.ask = "never"
    card = lab.show(project.spawn("Link it", path_scope=["a.py", "link.py"]).wait(60))
    expect(card).to_contain_text("Changed outside its scope, and never merged: b.py")
    expect(card).to_contain_text("Links to your files, and never merged: link.py")
    button(card, "Merge").click()
    expect(card).to_contain_text("Merged 1 file")
    assert not (repo / "link.py").is_symlink()


def test_what_a_person_should_know(lab, project, model, serious_findings):
    plot = "import matplotlib.pyplot as plt; plt.figure(figsize=(3, 2)); plt.plot([1, 3, 2]);"
    model.on("Plot", [Turn("", call("run_python", code=plot)), "See a.py:1 and a.py:99."])
    model.on("Set A", lambda r: [Turn("", write("a.py", f"A = {r.opening[9]}\n")), "Set."])
    project.ask, project.sandbox = "never", False
    plotter = project.spawn("Plot it", isolation="copy")
    card = lab.show(plotter.wait(120))
    expect(card).to_contain_text("1 citation not found in the files that it saw: a.py:99")
    expect(card).to_contain_text("No sandbox.")
    expect(card).to_contain_text("managed copy")
    expect(card.get_by_role("img", name="Figure 1")).to_be_visible()

    rivals = ja.Group([project.spawn(f"Set A to {n}", name=f"try-{n}") for n in (2, 3)]).wait(60)
    block = lab.show(rivals)
    expect(block).to_contain_text("both change a.py, and would conflict. Review one before")
    button(block, re.compile("try-2")).click()
    expect(block.locator(".ja-opened")).to_contain_text("would conflict")
    expect(block.get_by_text("would conflict")).to_have_count(1)
    button(block, "Merge 2 finished").click()
    expect(block.get_by_role("alert")).to_contain_text("try-3 was not merged.")
    assert not serious_findings()


def test_a_large_group_stays_light(lab, project, model):
    held = threading.Event()

    def answer(request):
        row = int(request.opening.split()[1])
        return (
            Turn("Fine.", stop_reason="refusal")
            if row == 3
            else Turn("Fine.", hold=held if row > 20 else None)
        )

    model.on("Row", answer)
    rows = project.map("Row {n} of the table", [{"n": n} for n in range(2000)], read_only=True)
    block = lab.show(rows)
    for text in ("2,000 instances", "20 done", "1 failed", " left", "Show more (1,992)"):
        expect(block).to_contain_text(text)
    expect(block.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "21")
    expect(block.locator(".ja-row")).to_have_count(8)
    button(block, "1 failed").click()
    expect(block.locator(".ja-row")).to_have_count(1)
    button(block, "Stop all").click()
    expect(block).to_contain_text("1,979 cancelled")
    held.set()
    model.on("Row", "Fine.")
    button(block, "Retry 1 failed").click()
    expect(block).to_contain_text("21 done")
