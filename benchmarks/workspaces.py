"""Starting and merging 16 writers, beside plain git on the same repository in the same run.

Readiness is timed below the engine, from the snapshot to the last file on disk. First requests
and merges are timed through `Project`, with a scripted model.
"""

import argparse
import asyncio
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import git, judge, module_path, modules, repository, seconds

import jupyter_agents as ja
from jupyter_agents.core.brief import Brief
from jupyter_agents.core.work import Work
from jupyter_agents.testing import ScriptedModel, Turn, call
from jupyter_agents.workspace.folder import Folder

WRITERS = 16
GOALS_AT = 20_000

Result = tuple[str, float, float, float | None]  # what, our seconds, git's, the goal for the ratio


def timed(action: Callable[[], object]) -> float:
    os.sync()  # so that one step's writing is not charged to the next
    return seconds(action)


def plain_git(root: Path) -> tuple[float, float]:
    """The seconds for 16 `git worktree add`, and for 16 `git merge`."""
    trees = [root.with_name(f"plain{number}") for number in range(WRITERS)]
    adding = timed(lambda: [git(root, "worktree", "add", str(tree)) for tree in trees])
    for number, tree in enumerate(trees):
        (tree / module_path(number)).write_text("by git\n")
        git(tree, "commit", "-m", "Change", module_path(number))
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
            took = timed(lambda: works.extend(runner.run(writers)))
            while works:
                runner.run(folder.release(works.pop()))
            return took

        yield "scoped writers ready", start("scoped", scoped=True), adding, 0.2
        yield "writers ready, nothing to reuse", start("fresh"), adding, None
        yield "writers ready, reusing", start("reused"), adding, 0.2


def through_project(root: Path, adding: float, merging: float) -> Iterator[Result]:
    asked = []

    def edit(number: int) -> Callable[[object], Turn]:
        def turn(request: object) -> Turn:
            asked.append(time.perf_counter())
            return Turn(
                "", call("write_file", path=module_path(WRITERS + number), content="by us\n")
            )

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
    for files in parser.parse_args().files:
        print(f"{WRITERS} at once, with {files:,} files")
        with repository(modules(files)) as root:
            adding, merging = plain_git(root)
            for result in (*readiness(root, adding), *through_project(root, adding, merging)):
                show(files, *result)


def show(files: int, what: str, ours: float, theirs: float, goal: float | None) -> None:
    what = f"{what}: {ours * 1000:,.0f} ms against git's {theirs * 1000:,.0f} ms"
    if goal and files >= GOALS_AT:
        judge(what, ours / theirs, goal)
    else:
        print(f"  {what}: {ours / theirs:.3f}")


if __name__ == "__main__":
    main()
