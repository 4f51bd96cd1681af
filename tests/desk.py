"""A Folder without the engine, called synchronously, and ways to look at a project."""

import asyncio
import os
from itertools import count

from repos import git, write

from jupyter_agents.core.brief import Brief
from jupyter_agents.workspace.folder import Folder


class Desk:
    def __init__(self, root, home):
        home.mkdir(exist_ok=True)
        self.root, self.home = root, home
        self.runner = asyncio.Runner()
        self.run = self.runner.run
        self._ids = (f"i{number:03}" for number in count(1))
        self.restart()

    def restart(self):
        self.folder = Folder(self.root, self.home)

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.run(getattr(self.folder, name)(*args, **kwargs))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
        self.runner.close()

    def start(self, *, protected=True, after=(), ready=True, **options):
        brief = Brief("Do it", **options)
        snapshot = self.snapshot(link=brief.link, copy=brief.isolation == "copy")
        checkout = self.open(next(self._ids), brief, snapshot, protected=protected, after=after)
        if ready:
            self.run(checkout.ready())
        return checkout

    def resume(self, work):
        checkout = self.reopen(work, Brief("Do it", path_scope=work.scope), protected=True)
        self.run(checkout.ready())
        return checkout

    def save(self, checkout, files=None):
        change(checkout.root, files or {})
        return self.run(checkout.save())

    def did(self, files, **options):
        """The saved work of an instance that wrote these files, and deleted those given None."""
        return self.save(self.start(**options), files)

    def tidy(self, keep=(), now=False):
        return self.clean(lambda: keep, now=now)


def change(root, files):
    for name in (name for name, content in files.items() if content is None):
        (root / name).unlink()
    write(root, {name: content for name, content in files.items() if content is not None})


def files_in(root):
    """Every file's bytes, or a link's target, but for git's own."""
    paths = (path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts)
    return {
        str(path.relative_to(root)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def state_of(root):
    """All that a user would notice: files, index, commit, stash and settings."""
    if not (root / ".git").exists():
        return files_in(root)
    asked = ("ls-files --stage", "rev-parse HEAD", "stash list --format=%H", "config --local -l")
    return files_in(root), [git(root, *arguments.split()) for arguments in asked]


def branches_of(root):
    return git(root, "branch", "--format=%(refname:short)").split()


def numbered(count=20, **changed):
    """Lines of text, with `l3="x"` replacing the third."""
    return "".join(changed.get(f"l{n}", f"line {n}") + "\n" for n in range(1, count + 1))
