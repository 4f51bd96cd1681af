"""Random dirty states, edits, merges, undos and cancels. Each line written is unique."""

import os
import random
import re
import shutil
from collections import Counter
from itertools import count

import pytest
from desk import files_in, numbered, state_of
from repos import commit, git, write

from jupyter_agents.core.errors import MergeConflict, Refused

TRACKED = ["a.py", "b.py", "docs/notes.md"]
PATHS = [*TRACKED, "new.txt", "lib", "lib/x.py", "local.cfg"]
SEEDS = range(int(os.environ.get("JUPYTER_AGENTS_SEEDS", 4)))


def written_by(who, text):
    return set(re.findall(rf"{who}-\d+", str(text)))


class Story:
    def __init__(self, desk, seed):
        self.desk, self.root, self.random = desk, desk.root, random.Random(seed)
        self.has_git = (self.root / ".git").exists()
        self.serial = count()
        self.works, self.merges, self.outcomes = [], [], Counter()
        self.committed = set()  # the user's lines that they committed themselves

    def add_line(self, root, who):
        path = root / self.random.choice(PATHS)
        if path.is_dir() or path.parent.is_file() or path.is_symlink():
            return
        lines = path.read_text().splitlines(True) if path.exists() else []
        lines.insert(self.random.randint(0, len(lines)), f"{who}-{next(self.serial)}\n")
        write(root, {path.relative_to(root): "".join(lines)})

    def user_acts(self):
        self.add_line(self.root, "user")
        action = self.random.choice(["", "", "stage", "stash", "commit", "commit", "ignore"])
        if action == "ignore":
            write(self.root, {".gitignore": "*.cfg\n"})
        elif action and self.has_git:
            git(self.root, "add", "--all", self.random.choice([".", ".", "docs"]))
            if action == "stash":
                git(self.root, "stash")
            elif action == "commit":
                git(self.root, "commit", "--allow-empty", "-m", "Mine")
                self.committed |= written_by("user", git(self.root, "show"))

    def spawn(self):
        checkout = self.desk.start(isolation=self.random.choice([None, None, "copy"]))
        for _ in range(self.random.randint(1, 2)):
            self.add_line(checkout.root, "agent")
        self.works.append(self.desk.save(checkout))

    def merge(self):
        work = self.works.pop(self.random.randrange(len(self.works)))
        added = written_by("agent", re.findall(r"(?m)^\+.*", self.desk.diff([work]).text))
        merged = self.desk.merge(work, "Theirs", commit=self.random.random() < 0.6)
        assert added <= written_by("agent", files_in(self.root))
        self.merges.append(merged)
        self.desk.release(work)

    def undo(self):
        self.desk.undo(self.merges.pop(self.random.randrange(len(self.merges))))

    def cancel(self):
        self.desk.release(self.works.pop())
        self.desk.tidy()

    def users_work(self):
        """Their lines by the place in which they keep them."""
        places = {path: written_by("user", text) for path, text in files_in(self.root).items()}
        if self.has_git:
            places["the index"] = written_by("user", git(self.root, "diff", "--cached"))
            places["the stash"] = git(self.root, "stash", "list", "--format=%H")
        return {place: work for place, work in places.items() if work}

    def step(self):
        steps = [self.spawn] * 2 + [self.merge] * 4 * bool(self.works)
        steps += [self.cancel] * bool(self.works) + [self.undo] * 2 * bool(self.merges)
        step = self.random.choice(steps)
        before, theirs = state_of(self.root), self.users_work()
        try:
            step()
            self.outcomes[step.__name__] += 1
        except (Refused, MergeConflict):
            assert step in (self.merge, self.undo) and state_of(self.root) == before
        if step in (self.spawn, self.cancel):
            assert state_of(self.root) == before
        assert self.users_work() == theirs
        if self.has_git:
            assert written_by("user", git(self.root, "log", "-p")) <= self.committed


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_byte_of_the_users_work_is_lost_or_committed(desk, repo, seed, has_git):
    commit(repo, dict.fromkeys(TRACKED, numbered(12)))
    if not has_git:
        shutil.rmtree(repo / ".git")
    story = Story(desk, seed)
    while story.outcomes.total() < 16 or not story.outcomes["undo"]:
        if story.random.random() < 0.6:
            story.user_acts()
        story.step()
