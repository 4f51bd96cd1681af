"""Public calls and magics at a usual size and at ten times it. None may grow faster than that."""

import io
from contextlib import redirect_stdout

from harness import scripted, seconds
from IPython import InteractiveShell

import jupyter_agents as ja

INSTANCES_TIMES_FILES = ("map and wait", "group diff", "clean")
SCRIPT = """
def play(request):
    _, n, size = request.opening.split()[:3]
    size = int(size)
    reads = [call("read_file", path="src/0/0.py")] * (4 * size)
    text = "".join(f"line {i} of {n}\\n" for i in range(500 * size))
    report = "See `src/0/0.py:1`. " + "Words. " * (300 * size)
    return [Turn("", *reads), call("write_file", path=f"out/{n}.txt", content=text), report]
model.on("Write", play)
model.on("Read", [call("search_files", pattern="VALUE"), "Found it in `src/0/0.py:1`."])
"""


def measure(size: int) -> dict[str, float]:
    """Everything grows with `size`: files, instances, events, diffs and reports."""
    files = {f"src/{n // 50}/{n % 50}.py": f"VALUE = {n}\n" * 20 for n in range(500 * size)}
    shell = InteractiveShell.instance()
    shell.extension_manager.load_extension("jupyter_agents")
    with scripted(SCRIPT, files) as p, redirect_stdout(io.StringIO()):
        ja.use(p)
        p.max_parallel = 16
        times = {"spawn": seconds(lambda: p.spawn(f"Write first {size}", name="one"))}
        one = p["one"].wait()
        writers = p.map("Write {} 1", range(8 * size)).wait()
        times["map and wait"] = seconds(
            lambda: p.map("Read {}", range(20 * size), read_only=True).wait()
        )
        many = p.instances
        _ = many.df, one.widget.close()
        p.close()
        p = ja.use(ja.Project(p.path, base_url=p.base_url, api_key=p.api_key))
        one, many, writers = p["one"], p.instances, ja.Group(p[w.id] for w in writers)
        steps = {
            "re-run a map": lambda: p.map("Read {}", range(20 * size), read_only=True).wait(),
            "instances": lambda: p.instances,
            "df": lambda: many.df,
            "events": lambda: many.events,
            "files": lambda: many.files,
            "citations": lambda: many.citations,
            "where": lambda: many.where(status="done"),
            "iterate statuses": lambda: [instance.status for instance in many],
            "timeline": lambda: many.timeline()._repr_html_(),
            "repr": lambda: repr(many),
            "widget": lambda: many.widget.close(),
            "dashboard": lambda: p.dashboard().widget.close(),
            "clashes": lambda: many.clashes,
            "pull": lambda: one.pull("messages"),
            "diff": lambda: one.diff()._repr_html_(),
            "group diff": lambda: str(writers.diff()),
            "run": lambda: one.run("true"),
            "%agents list": lambda: shell.run_line_magic("agents", "list"),
            "%agents diff": lambda: shell.run_line_magic("agents", "diff one"),
            "merge": one.merge,
            "undo": one.undo,
            "discard": one.discard,
            "restore": one.restore,
            "group merge": writers.merge,
            "clean": p.clean,
            "close": p.close,
        }
        return times | {name: seconds(step) for name, step in steps.items()}


if __name__ == "__main__":
    usual, large = measure(1), measure(10)
    print(f"{'ms':18}{'usual':>8}{'10 times':>10}")
    for name in usual:
        growth = 120 if name in INSTANCES_TIMES_FILES else 12
        steep = "  MISSED" if large[name] > max(growth * usual[name], 0.05) else ""
        print(f"{name:18}{usual[name] * 1000:8.1f}{large[name] * 1000:10.1f}{steep}")
