"""What large work costs the page: its processor time, and the longest that it stands still."""

import sysconfig
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import nbformat
from board import fill
from harness import judge, scripted
from playwright.sync_api import Locator
from servers import Lab, commit, lab_for, output_of, tab, write_notebook

import jupyter_agents as ja
from jupyter_agents.views import queries

FREEZE_MS = 200
SCRIPT = """
model.on("cp -r", lambda r: [call("run_command", command=r.opening.splitlines()[0]), "Done."])
model.on("Stream", Turn("Some **words**. " * 2000, deltas=2000, gap=0.1))
"""
LIBRARY = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
CODE = [line for file in LIBRARY for line in file.read_text("utf-8").splitlines(keepends=True)]
PROSE = "".join(
    page.read_text("utf-8") for page in sorted(Path(__file__).parents[1].glob("docs/*.md"))
)
# The browser reports only frames of over 50 ms.
WATCH = """new PerformanceObserver(list => {
    for (const frame of list.getEntries()) window.frozen = Math.max(frozen, frame.duration);
}).observe({type: 'long-animation-frame'}); window.frozen = 0"""
TO_END = "box => box.scrollTop = box.scrollHeight"


class Page:
    def __init__(self, lab: Lab, project: ja.Project) -> None:
        self.lab, self.project = lab, project
        self._tools = lab.page.context.new_cdp_session(lab.page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        lab.page.evaluate(WATCH)

    def time(self, what: str, act: Callable[[], object], shown: Locator | None = None) -> None:
        time.sleep(0.5)
        self.lab.page.evaluate("frozen = 0")
        began = self._busy()
        act()
        if shown:
            shown.first.wait_for(state="attached", timeout=180_000)
        time.sleep(0.5)
        frozen = self.lab.page.evaluate("frozen")
        judge(f"{what}: {self._busy() - began:.0f} ms of work; longest frame", frozen, FREEZE_MS)

    def clear(self) -> None:
        self.lab.close_all()
        self.lab.notebook(self.lab.server.root / "empty.ipynb")

    def card(self, handle: ja.Instance | ja.Group) -> Locator:
        self.clear()
        return self.lab.show(handle)

    def _busy(self) -> float:
        metrics = self._tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def code(lines: int, start: int = 0) -> str:
    return "".join(islice(cycle(CODE), start, start + lines))


def notebook(cells: int) -> str:
    made = [nbformat.v4.new_code_cell(code(12, 12 * n), id=f"c{n}") for n in range(cells)]
    return nbformat.writes(nbformat.v4.new_notebook(cells=made))


def diffs(page: Page) -> None:
    """Real code, in which every line that says `self` changes."""
    cases = {f"{n:,} lines": {"a.py": code(n)} for n in (500, 5000, 50_000)}
    for n in (10, 100, 1000):
        cases[f"{n:,} files"] = {f"{k}.py": code(500, 97 * k) for k in range(n)}
    cases["10 files of 5,000 lines"] = {f"{k}.py": code(5000, 5000 * k) for k in range(10)}
    for n in (100_000, 900_000):
        cases[f"one line of {n:,}"] = {"a.js": code(n).replace("\n", " ")[:n] + "\n"}
    cases["400 lines of 1,900"] = {"a.json": ('{"self": [1, 2.5], ' * 100 + "\n") * 400}
    cases["20,000 hidden characters"] = {"a.csv": ("self\u00a0" * 500 + "\n") * 40}
    for n in (30, 300, 3000):
        cases[f"{n:,} cells"] = {"a.ipynb": notebook(n)}
    for n, (name, files) in enumerate(cases.items()):
        before = {f"{n}/{path}": text for path, text in files.items()}
        after = {f"after/{path}": text.replace("self", "this") for path, text in before.items()}
        commit(page.project.path, before | after)
        change = page.project.spawn(f"cp -r after/{n} .").wait()
        card = page.card(change)
        page.time(f"a diff of {name}", tab(card, "Changes").click, card.locator(".ja-source"))
        page.time("  side by side", card.locator("button:text('Side by side')").click)
        card.locator(".ja-number button").first.click()
        page.time("  ten keys of a comment", partial(page.lab.page.keyboard.type, "Why is it?"))
        page.time("  to its end", partial(card.locator(".ja-files").evaluate, TO_END))
        change.discard()


def reports(page: Page) -> None:
    for size in (2000, 20_000):
        kinds = {"prose": PROSE, "unclosed marks": "*a [b _c " * size, "quotes": "> " * size}
        for name, text in kinds.items():
            instance = page.project.spawn("Report", read_only=True, fresh=True).wait()
            card = page.card(instance)
            card.locator(".ja-markdown").wait_for()
            report = partial(page.project.engine.record.append, instance.id, "note")
            page.time(f"a report of {size:,}, {name}", partial(report, report=text[:size]))


def transcripts(page: Page) -> None:
    record = page.project.engine.record

    def turn(id: str, n: int) -> None:
        said = {"type": "text", "text": PROSE[40 * n % 20_000 :][:600]}
        use = {"type": "tool_use", "id": str(n), "name": "read_file", "input": {"path": "a.py"}}
        record.append(id, "reply", {"content": [said, use]})
        record.append(id, "result", {"call": str(n), "content": code(100, n)})

    for events in (200, 2000):
        instance = page.project.spawn("Work long", read_only=True, fresh=True).wait()
        with record.transaction():
            for n in range(events // 2):
                turn(instance.id, n)
        card = page.card(instance)
        show = tab(card, "Transcript").click
        page.time(f"a transcript of {events:,} events", show, card.locator(".ja-step"))
        page.time("  one more turn", partial(turn, instance.id, events))


def lists(page: Page) -> None:
    for count in (30, 300, 3000):
        fill(page.project, count)
        group = page.project.instances[-count:]
        page.clear()
        rows = page.lab.page.locator(".ja-row")
        page.time(f"a group of {count:,}", partial(page.lab.show, group), rows)
        page.time("  more rows", page.lab.page.locator("button:text('Show more')").click)
        page.lab.close_all()
        board = partial(page.lab.command, "jupyter-agents:open-tab")
        page.time(f"the dashboard with {count:,}", board, rows)


def live(page: Page) -> None:
    """Agents that all stream, each on a card of its own and on the dashboard."""
    project, lab = page.project, page.lab
    for count in (10, 100):
        group = project.map(
            "Stream {n}", [{"n": n} for n in range(count)], read_only=True, fresh=True
        )
        cards = [output_of(project, queries.Agent(instance.id)) for instance in group]
        file = lab.server.root / f"{count}.ipynb"
        write_notebook(file, *(nbformat.v4.new_code_cell(outputs=[card]) for card in cards))
        lab.close_all()
        streams = lab.page.locator(".ja-stream")
        page.time(f"a notebook of {count} cards", partial(lab.open, file), streams)
        lab.command("jupyter-agents:show")
        time.sleep(3)
        page.time("  streaming for 3 s", partial(time.sleep, 2.5))
        group.cancel()


if __name__ == "__main__":
    print("Large work in the page")
    with scripted(SCRIPT) as project, lab_for(project) as lab:
        project.ask = "never"
        page = Page(lab, project)
        for part in (lists, reports, transcripts, diffs, live):
            part(page)
