"""Matching a rule's pattern against a command or a path.

An allow rule must match for certain. A deny rule matches whatever could be meant.
"""

import fnmatch
import os
import re
import shlex
from fnmatch import fnmatchcase
from functools import lru_cache

from .bash import UNKNOWN, Run, Words, program

_WORD = re.compile(r"""(?:[^\s"'\\|&;<>()`]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|(\S)""", re.DOTALL)
_SHORT_FLAGS = re.compile(r"-[a-zA-Z]+")


@lru_cache(maxsize=1024)
def pattern_words(pattern: str) -> Words:
    """The words of a command pattern as globs, in which only `*` is special."""
    words = []
    for match in _WORD.finditer(pattern):
        if match[1]:
            raise ValueError(
                f"a pattern is one command, without {match[1]}. Give each part of a chain its "
                "own rule, and close every quote"
            )
        words.append(re.sub(r"[?[]", r"[\g<0>]", shlex.split(match[0])[0]))
    return tuple(words)


def is_command(pattern: str, words: Words) -> bool:
    """Whether the words are what the pattern says. A last `*` also stands for no arguments."""
    globs, text = pattern_words(pattern), "\0".join(words)
    return fnmatchcase(text, "\0".join(globs)) or (
        globs[-1] == "*" and fnmatchcase(text, "\0".join(globs[:-1]))
    )


def may_run(pattern: str, run: Run) -> bool | None:
    """Whether a run has the pattern's program and words; None if that depends on an expansion."""
    name, *wanted = pattern_words(pattern)
    if name.startswith("*") and fnmatchcase(" ".join(run.words), " ".join([name, *wanted])):
        return True
    name, programs = program(name), run.programs
    found = (
        fnmatch.filter(programs, name) if "*" in name or "[" in name else {name} & programs.keys()
    )
    if not found:
        return None if run.program_unknown else False
    arguments = run.words[min(programs[name] for name in found) + 1 :]
    return _has_all(arguments, wanted) or (None if UNKNOWN in arguments else False)


def _has_all(arguments: Words, wanted: list[str]) -> bool:
    """In any order, among any others, and with `-rf` the same as `-f -r`."""
    letters = {c for word in arguments if _SHORT_FLAGS.fullmatch(word) for c in word}
    spellings = {*arguments, *map(os.path.normpath, arguments)}
    spellings |= {word.partition("=")[0] for word in arguments if word.startswith("--")}
    return all(
        glob == "*"
        or (_SHORT_FLAGS.fullmatch(glob) and letters.issuperset(glob))
        or any(fnmatchcase(word, glob) for word in spellings)
        for glob in wanted
    )


def is_path(pattern: str, path: str, root: str, *, denying: bool) -> bool:
    """Whether a pattern covers a path, which is relative if inside the project.

    As in .gitignore, a folder covers what is in it, and a bare name matches at any depth.
    """
    path = os.path.normpath(path)
    if pattern.startswith(("/", "~")):
        if denying and not os.path.isabs(path) and _covers(pattern, path, denying):
            return True  # in .gitignore, a leading slash means the top of the project
        return _covers(_real(pattern), os.path.join(root or "\0", path), denying)
    if pattern.startswith("../"):
        return _covers(_real(os.path.join(root, pattern)), os.path.join(root, path), denying)
    if os.path.isabs(path) and root and path.startswith(f"{root}/"):
        path = path[len(root) + 1 :]
    if "/" not in pattern.rstrip("/"):
        pattern = f"**/{pattern}"
    outside = os.path.isabs(path) or path.split("/")[0] == ".."
    return (not outside or (denying and pattern.startswith("**"))) and _covers(
        pattern, path, denying
    )


@lru_cache(maxsize=1024)
def _real(pattern: str) -> str:
    return os.path.realpath(os.path.expanduser(pattern))


def _covers(pattern: str, path: str, ignore_case: bool) -> bool:
    if ignore_case:
        pattern, path = pattern.casefold(), path.casefold()
    names = [name for name in path.split("/") if name not in ("", ".")]
    reached = {0}  # how many names the pattern so far can have used up
    for glob in pattern.split("/"):
        if glob == "**":
            reached = set(range(min(reached), len(names) + 1))
        elif glob not in ("", "."):
            reached = {
                at + 1
                for at in reached
                if at < len(names) and (names[at] == glob or fnmatchcase(names[at], glob))
            }
        if not reached:
            return False
    return True
