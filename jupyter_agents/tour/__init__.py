"""Sample projects for the notebooks that show jupyter-agents."""

import atexit
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..api.default import use
from ..api.project import Project
from ..core.errors import Refused
from ..testing import ScriptedModel
from ..views.reach import has_live_front_end
from . import prices


def start(
    files: Mapping[str, str | bytes] = prices.FILES,
    scripts: Mapping[str, Any] = prices.SCRIPTS,
    **settings: Any,
) -> Project:
    """Make a git repository of `files` in a temp folder, and choose it as the project.

    With no credentials, the model's words come from `scripts`, by a phrase of each brief.
    """
    root = Path(tempfile.mkdtemp(prefix="agents-tour-"))
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    for command in (
        ["init", "--initial-branch=main"],
        ["config", "user.name", "jupyter-agents tour"],
        ["config", "user.email", "tour@example.invalid"],
        ["config", "commit.gpgsign", "false"],
        ["add", "--all"],
        ["commit", "--no-verify", "--message", "Start the sample project"],
    ):
        subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)
    settings.setdefault("spend_limit", 2.0)
    project = Project(root, **settings)
    use(project)
    print(f"The sample project is in {project.path}")
    try:
        _ = project.engine.model
        print(f"Using the real model, with a limit of ${project.spend_limit:g} for each cell.")
    except Refused:
        model = ScriptedModel().__enter__()
        atexit.register(model.__exit__, None, None, None)
        for phrase, script in scripts.items():
            model.on(phrase, script)
        project.apply(model.settings)
        if not has_live_front_end():
            # Nobody can click under nbconvert, and a script asks for nothing unforeseen.
            project.on_request = settings.get("on_request", lambda request: True)
        print(
            "No Anthropic credentials were found, so the model's words are scripted and nothing is "
            "billed.\nThe worktrees, commands, approvals and merges are real."
        )
    return project
