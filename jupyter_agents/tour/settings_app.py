"""The task's tour: an app that loses its settings, and a script for a lead that finds out why."""

import re

from ..testing import Request, Turn, call

FILES = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "app/__init__.py": "",
    "app/ui.py": '''\
from app import storage


def on_save(path, form):
    """Save the form. The storage layer merges it with the settings that are not on it."""
    storage.save(path, {name: value for name, value in form.items() if value})
''',
    "app/storage.py": """\
import json


def load(path):
    return json.loads(path.read_text()) if path.exists() else {}


def save(path, changes):
    path.write_text(json.dumps(changes))
""",
    "tests/test_storage.py": """\
from app import storage


def test_saving_keeps_other_settings(tmp_path):
    storage.save(tmp_path / "s", {"theme": "dark"})
    storage.save(tmp_path / "s", {"font": 12})
    assert storage.load(tmp_path / "s") == {"theme": "dark", "font": 12}
""",
    "tests/test_ui.py": """\
from app import storage, ui


def test_an_option_can_be_turned_off(tmp_path):
    ui.on_save(tmp_path / "s", {"autosave": False})
    assert storage.load(tmp_path / "s") == {"autosave": False}
""",
}

_STEPS = {
    "ui": "Trace the form",
    "storage": "Trace the storage",
    "tests": "See what the tests expect",
    "keep": "Keep other settings on save",
    "off": "Let options be turned off",
}
_AWAIT = call("await_agent_instance", ids=[])


def _plan(done: int, doing: int) -> dict[str, object]:
    statuses = ["done"] * done + ["doing"] * doing + ["pending"] * len(_STEPS)
    steps = zip(_STEPS.items(), statuses, strict=False)
    return call("update_plan", steps=[{"id": i, "text": t, "status": s} for (i, t), s in steps])


def _spawn(step: str, role: str, outcome: str, **brief: object) -> dict[str, object]:
    return call("spawn_agent_instance", outcome=outcome, role=role, step_id=step, **brief)


def _fix(step: str, module: str, outcome: str) -> dict[str, object]:
    check = f"python -m pytest -q tests/test_{module}.py"
    return _spawn(step, "implement", outcome, path_scope=[f"app/{module}.py"], check=check)


def _merge_both(request: Request) -> Turn:
    ids = re.findall(r"^id: (\w+)", request.last, re.MULTILINE)
    return Turn("Both checks passed.", *(call("merge_agent_instance", id=id) for id in ids))


def _reader(path: str, report: str) -> list[Turn]:
    return [Turn("", call("read_file", path=path), delay=0.3), Turn(report, deltas=12, gap=0.05)]


def _writer(path: str, old: str, new: str, report: str) -> list[Turn]:
    return [Turn("", call("edit_file", path=path, old=old, new=new), delay=0.3), Turn(report)]


SCRIPTS = {
    "Trace how settings are saved": [
        Turn(
            "Three layers, three independent questions.",
            _plan(0, 3),
            _spawn("ui", "explore", "Report what app/ui.py hands to storage on a save."),
            _spawn("storage", "review", "Report what app/storage.py writes on a save."),
            _spawn("tests", "security", "Report which losses of data tests/ guards against."),
        ),
        Turn("", _AWAIT),
        Turn(
            "The first report says that storage merges, the second that it overwrites. I'll look.",
            call("read_file", path="app/storage.py"),
        ),
        Turn(
            "It overwrites: the first report trusted a docstring. That makes two separate faults.",
            _plan(3, 2),
            _fix("keep", "storage", "Make storage.save() keep the settings that it is not given."),
            _fix("off", "ui", "Make ui.on_save() pass on False, 0 and empty values."),
        ),
        Turn("", _AWAIT),
        _merge_both,
        Turn("", _plan(5, 0)),
        "Settings were lost in two places. Both are fixed and merged.\n\n"
        "**Evidence**\n"
        "- Form: false values were filtered out before saving (`app/ui.py:6`).\n"
        "- Storage: each save replaced the whole file (`app/storage.py:9`).\n"
        "- Tests: one covers each loss (`tests/test_storage.py:4`, `tests/test_ui.py:4`).\n\n"
        "**Shared conclusion:** every save goes through `storage.save()`.\n\n"
        "**Conflict:** the form's report said that storage merges, and the storage report that it "
        "overwrites. The code overwrote; the first had trusted the docstring at `app/ui.py:5`.\n\n"
        "Each fix passed its own test. Nobody ran the two together.",
    ],
    "Report what app/ui.py": _reader(
        "app/ui.py",
        "It drops false values (`app/ui.py:6`). Storage then **merges** the rest (`app/ui.py:5`).",
    ),
    "Report what app/storage.py": _reader(
        "app/storage.py", "`save()` **overwrites** the file with its argument (`app/storage.py:9`)."
    ),
    "Report which losses": _reader(
        "tests/test_storage.py", "Other settings must survive a save (`tests/test_storage.py:7`)."
    ),
    "Make storage.save()": _writer(
        "app/storage.py",
        "json.dumps(changes)",
        "json.dumps(load(path) | changes)",
        "`save()` now merges into what is stored (`app/storage.py:9`).",
    ),
    "Make ui.on_save()": _writer(
        "app/ui.py",
        "if value}",
        "if value is not None}",
        "Only `None` is left out now (`app/ui.py:6`).",
    ),
}
