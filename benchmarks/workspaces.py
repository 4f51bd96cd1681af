"""Starting and merging 16 writers, beside plain git on the same repository in the same run.

Readiness is timed below the engine, from the snapshot to the last file on disk. First requests
and merges are timed through `Project`, with a scripted model.
"""

import argparse
import asyncio
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import jupyter_agents as ja
from jupyter_agents.core.brief import Brief
from jupyter_agents.core.work import Work
from jupyter_agents.testing import ScriptedModel, Turn, call
from jupyter_agents.workspace.folder import Folder

WRITERS = 16
FOLDERS = 100
GOALS_AT = 20_000

Result = tuple[str, float, float, float | None]  # what, our seconds, git's, the goal for the ratio


def git(root: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def timed(action: Callable[[], object]) -> float:
    os.sync()  # so that one step's writing is not charged to the next
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def path_of(number: int) -> str:
    return f"package{number % FOLDERS}/module{number}.py"


def make_repository(root: Path, files: int) -> None:
    for number in range(files):
        (root / path_of(number)).parent.mkdir(parents=True, exist_ok=True)
        (root / path_of(number)).write_text(f"VALUE = {number}\n" * 40)
    git(root, "init", "-b", "main")
    for setting in ("user.name Benchmark", "user.email benchmark@example.invalid", "gc.auto 0"):
        git(root, "config", *setting.split())
    git(root, "add", "--all")
    git(root, "commit", "-m", "Start")
    git(root, "gc")


def plain_git(root: Path) -> tuple[float, float]:
    """The seconds for 16 `git worktree add`, and for 16 `git merge`."""
    trees = [root.with_name(f"plain{number}") for number in range(WRITERS)]
    adding = timed(lambda: [git(root, "worktree", "add", str(tree)) for tree in trees])
    for number, tree in enumerate(trees):
        (tree / path_of(number)).write_text("by git\n")
        git(tree, "commit", "-m", "Change", path_of(number))
    git(root, "status")
    merging = timed(lambda: [git(root, "merge", "--no-edit", tree.name) for tree in trees])
    return adding, merging


async def start_writers(folder: Folder, name: str, *, scoped: bool) -> list[Work]:
    async def start(number: int) -> Work:
        scope = (f"package{number}",) if scoped else ()
        brief, snapshot = Brief("Edit", path_scope=scope), await folder.snapshot()
        checkout = await folder.open(f"{name}{number}", brief, snapshot, protected=True)
        await checkout.ready(*scope)
        return checkout.work

    return await asyncio.gather(*map(start, range(WRITERS)))


def readiness(root: Path, adding: float) -> Iterator[Result]:
    with asyncio.Runner() as runner:
        folder, works = Folder(root, root.with_name("private")), []

        def start(name: str, scoped: bool = False) -> float:
            (root / "notes.txt").write_text(name)  # each round starts from other files
            writers = start_writers(folder, name, scoped=scoped)
            seconds = timed(lambda: works.extend(runner.run(writers)))
            while works:
                runner.run(folder.release(works.pop()))
            return seconds

        yield "scoped writers ready", start("scoped", scoped=True), adding, 0.2
        yield "writers ready, nothing to reuse", start("fresh"), adding, None
        yield "writers ready, reusing", start("reused"), adding, 0.2


def through_project(root: Path, adding: float, merging: float) -> Iterator[Result]:
    asked = []

    def edit(number: int) -> Callable[[object], Turn]:
        def turn(request: object) -> Turn:
            asked.append(time.perf_counter())
            return Turn("", call("write_file", path=path_of(WRITERS + number), content="by us\n"))

        return turn

    with ScriptedModel() as model, ja.Project(root, **model.settings) as project:
        for number in range(WRITERS):
            model.on(f"Edit {number}.", [edit(number), "Done."])
        project.spawn("Warm up.", read_only=True).wait()
        began = time.perf_counter()
        group = project.map("Edit {n}.", [{"n": number} for number in range(WRITERS)]).wait()
        yield "last first request, nothing to reuse", max(asked) - began, adding, None
        assert group.df.files_changed.sum() == WRITERS
        yield "merging", timed(group.merge), merging, 0.25
        assert all(instance.status == "merged" for instance in group)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int, nargs="*", default=[200, 2_000, GOALS_AT])
    print(f"{'files':>6}  {f'{WRITERS} at once':38}{'ours ms':>9}{'git ms':>9}{'ratio':>7}  goal")
    for files in parser.parse_args().files:
        with tempfile.TemporaryDirectory() as temporary:
            os.environ["JUPYTER_AGENTS_HOME"] = f"{temporary}/home"
            root = Path(temporary, "project").resolve()
            make_repository(root, files)
            adding, merging = plain_git(root)
            for result in (*readiness(root, adding), *through_project(root, adding, merging)):
                show(files, *result)


def show(files: int, what: str, ours: float, theirs: float, goal: float | None) -> None:
    ratio = ours / theirs
    verdict = f"{goal} {'met' if ratio <= goal else 'MISSED'}" if goal and files >= GOALS_AT else ""
    figures = f"{ours * 1000:9,.0f}{theirs * 1000:9,.0f}{ratio:7.2f}"
    print(f"{files:6,}  {what:38}{figures}  {verdict}", flush=True)


if __name__ == "__main__":
    main()
