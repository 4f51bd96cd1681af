"""An instance's work as a notebook that can be run again."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..agent.transcript import text_of
from ..core import ipynb
from ..core.brief import Brief
from ..core.errors import Refused
from ..core.state import Event, State
from ..core.text import Json
from ..engine import thread
from ..workspace.folder import find_root

if TYPE_CHECKING:
    from ..engine.engine import Engine

_MARK = "jupyter_agents"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# What the sandbox stopped would succeed in the user's kernel, and what hung would hang again.
_NOT_AGAIN = ("KernelRestart", "OSError", "PermissionError")
_IN_PROJECT = "import os\n\nos.chdir({root!r})"
_IN_COPY = """\
# Work in a copy of the project, as the instance did. Files over 20 MB are linked.
import os, shutil, subprocess, tempfile

def _copy(source, target):
    if os.path.isfile(source):
        (os.symlink if os.path.getsize(source) > 20 << 20 else shutil.copy2)(source, target)

_skip = shutil.ignore_patterns(".git", ".venv", "venv", "node_modules", "__pycache__")
_folder = os.path.join(tempfile.mkdtemp(), "project")
os.chdir(shutil.copytree({root!r}, _folder, ignore=_skip, copy_function=_copy))"""
_WITH_CHANGES = """
_changes = {patch!r}
_git = ["git", "apply", "-p{depth}", "--whitespace=nowarn"]
if subprocess.run([*_git, "--check", "-R"], input=_changes, capture_output=True).returncode:
    subprocess.run(_git, input=_changes, check=True)"""
_LOAD = """\
with open({file!r}, "rb") as _file:
    pickle.load(_file)  # skip the header
    {name} = pickle.load(_file)"""


def to_notebook(engine: "Engine", id: str, path: str | os.PathLike[str] | None = None) -> Path:
    """Write it, by default in the current folder. Only an unedited export is ever replaced."""
    import nbformat

    state, brief = engine.record.state(id), engine.record.brief(id)
    name = re.sub(r"\W+", "-", state.name.lower())[:40].strip("-")
    file = Path(path or ".").expanduser().absolute()
    if file.is_dir():
        file /= f"{name}-{id}.ipynb".lstrip("-")
    if os.path.lexists(file) and not _is_unedited(file):
        raise Refused(f"{file} exists, and is not an unedited export. Give another path.")
    events = engine.record.events([id], kinds=["message", "reply", "result"])
    opening = next((e.data["text"] for e in events if e.kind == "message"), brief.outcome)
    ending = state.report or f"There is none: the instance is {state.status}. {state.error or ''}"
    cells = [
        _prose(f"# {state.name}\n\n## Brief\n\n{opening}"),
        *_setup(engine, state, brief),
        *_steps(events, state.report),
        _prose(f"## Report\n\n{ending}"),
    ]
    for count, cell in enumerate((c for c in cells if c["cell_type"] == "code"), 1):
        for part in (cell, *cell["outputs"]):
            if "execution_count" in part:
                part["execution_count"] = count
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": _KERNEL, _MARK: {"id": id, "digest": _digest(cells)}},
        "cells": [cell | {"id": f"cell-{at}"} for at, cell in enumerate(cells)],
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.from_dict(notebook), file)  # type: ignore[no-untyped-call]
    return file


def _setup(engine: "Engine", state: State, brief: Brief) -> Iterator[Json]:
    code = (_IN_PROJECT if brief.read_only else _IN_COPY).format(root=str(engine.root))
    if state.work and state.work.files:
        patch = thread.call(engine.commands.diff([state.id])).text
        # Where git keeps the versions, paths in the patch start at the repository's top.
        top = engine.root if state.work.why else find_root(engine.root)
        depth = 1 + len(engine.root.relative_to(top).parts)
        code += _WITH_CHANGES.format(patch=patch.encode(errors="surrogateescape"), depth=depth)
    yield _code(code, [], jupyter={"source_hidden": True})
    if brief.data:
        loads = (_LOAD.format(file=datum.file, name=datum.name) for datum in brief.data)
        yield _code("\n\n".join(["import pickle", *loads]), [])


def _steps(events: Sequence[Event], report: str | None) -> Iterator[Json]:
    """Python is code to run again. Commands and edits are shown, and their effects are in place."""
    for event in events[1:]:
        data, shown = event.data, event.data.get("display", {})
        if event.kind == "message" and data["source"] in ("user", "task"):
            yield _prose(f"**Further instruction:** {data['text']}")
        elif event.kind == "reply" and (said := text_of(data["content"])) not in ("", report):
            yield _prose(said)
        elif "outputs" in shown:
            errors = [out for out in shown["outputs"] if out["output_type"] == "error"]
            if any(error["ename"] in _NOT_AGAIN for error in errors):
                yield _markdown(
                    _fenced("python", shown["code"]) + _fenced("", errors[-1]["evalue"])
                )
            else:
                tags = {"tags": ["raises-exception"]} if errors else {}
                yield _code(shown["code"], shown["outputs"], **tags)
        elif "command" in shown:
            yield _markdown(_fenced("console", f"$ {shown['command']}\n{text_of(data['content'])}"))
        elif shown.get("diff"):
            yield _markdown(_fenced("diff", shown["diff"]))


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}\n"


def _markdown(source: str) -> Json:
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def _prose(text: str) -> Json:
    """A model's image would be fetched as the notebook opens, so it becomes a link."""
    text = re.sub(r"<(?=img|video|audio|source|iframe)", "&lt;", text, flags=re.IGNORECASE)
    return _markdown(text.replace("![", "&#33;["))


def _code(source: str, outputs: list[Json], **metadata: object) -> Json:
    cell = {"cell_type": "code", "metadata": metadata, "source": source}
    return cell | {"outputs": outputs, "execution_count": None}


def _digest(cells: Sequence[Json]) -> str:
    return hashlib.sha256(ascii([ipynb.source(cell) for cell in cells]).encode()).hexdigest()


def _is_unedited(file: Path) -> bool:
    notebook = file.is_file() and ipynb.parse(file.read_bytes())
    if not notebook:
        return False
    return bool(
        notebook.get("metadata", {}).get(_MARK, {}).get("digest") == _digest(notebook["cells"])
    )
