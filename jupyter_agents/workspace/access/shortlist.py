"""Asking git for a folder's files, which it finds far quicker than Python can."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from ..versions.git import has_git, split
from ..versions.objects import SUBMODULE

_UNIGNORED = ("ls-files", "-co", "--exclude-standard", "--directory", "--no-empty-directory")
_GREP = ("grep", "--no-index", "--exclude-standard", "--no-color", "--no-full-name", "-l")


class Shortlist(NamedTuple):
    files: set[str]
    unopened: set[str]  # what git does not look into: other repositories, and linked inputs


class Asker(NamedTuple):
    root: str
    aim: Mapping[str, str]
    seconds_left: Callable[[], float]

    def can_tell(self, folder: str) -> bool:
        """Whether git is there, and has files in the folder that it does not ignore."""
        return has_git() and (folder == "." or bool(self._run([*_UNIGNORED, "--", folder])[0]))

    def all(self, folder: str) -> Shortlist | None:
        staged, others = self._run(
            ["ls-files", "-cdst", "--", folder],
            ["ls-files", "-o", "--exclude-standard", "--", folder],
        )
        if staged is None or others is None:
            return None
        rows = [row.split("\t", 1) for row in staged]
        files = {name for _, name in rows} - {name for tag, name in rows if tag[0] == "R"}
        nested = {name for tag, name in rows if tag[2:8] == SUBMODULE}
        nested |= {name for name in others if name.endswith("/")}
        return Shortlist((files | set(others)) - nested, nested)

    def matching(self, folder: str, grep: Sequence[str], inputs: Sequence[str]) -> Shortlist | None:
        """At least the files that `git grep` matches."""
        found, forced, *linked = self._run(
            [*_GREP, "--no-recurse-submodules", *grep, "--", folder],
            ["ls-files", "-ci", "--exclude-standard", "--", folder],  # tracked despite the rules
            *([[*_UNIGNORED, "--", *inputs]] if inputs else []),
        )
        if found is None:  # it was built without Perl patterns, or does not know this one
            return self.all(folder)
        unopened = {name for names in linked for name in names or ()}
        return Shortlist({*found, *(forced or ())}, unopened)

    def _run(self, *commands: list[str]) -> list[list[str] | None]:
        """The names that the commands print, run side by side. None for one that fails."""
        env = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k[:10] == "GIT_CONFIG"}
        env |= {"LC_ALL": "C.UTF-8", "GIT_LITERAL_PATHSPECS": "1", **self.aim}
        with ExitStack() as stack:
            running = []
            for verb, *rest in commands:
                git = subprocess.Popen(
                    ["git", "-c", "core.fsmonitor=false", verb, "-z", *rest],
                    cwd=self.root,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # an interrupt is meant for the user's cell
                )
                running.append(stack.enter_context(git))
                stack.callback(git.kill)
            try:
                outputs = [git.communicate(timeout=self.seconds_left())[0] for git in running]
            except subprocess.TimeoutExpired:
                raise TimeoutError from None
        return [
            split(output) if git.returncode in (0, 1) else None
            for git, output in zip(running, outputs, strict=True)
        ]
