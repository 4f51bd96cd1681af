"""What a project tells every agent."""

import os
import time
from functools import lru_cache
from pathlib import Path

from ...core.secrets import is_secret_file
from ...core.text import clip

LIMIT = 40_000


def project_instructions(root: Path) -> str:
    """The text of AGENTS.md, else of CLAUDE.md, else nothing."""
    root = root.resolve()
    changed = root.stat().st_ctime
    # A folder can change again within one tick of its clock, so a recent listing is not kept.
    for file in _candidates(root, changed if time.time() - changed > 2 else time.time_ns()):
        if _belongs(file, root) and (text := file.read_text("utf-8-sig", "replace").strip()):
            return clip(text, LIMIT, f"Read {file.name} for the rest.")
    return ""


@lru_cache(maxsize=8)
def _candidates(root: Path, as_of: float) -> list[Path]:
    """Cached, since each row of a map asks, and the folder may hold a file for each."""
    names = [name for name in os.listdir(root) if name.lower() in ("agents.md", "claude.md")]
    return [root / name for name in sorted(names, key=lambda name: (name.lower(), name))]


def _belongs(file: Path, root: Path) -> bool:
    """A link in a cloned repository must not send one of the user's other files to the model."""
    if not file.is_file() or not (target := file.resolve()).is_relative_to(root):
        return False
    inside = target.relative_to(root)
    return ".git" not in inside.parts and not is_secret_file(inside.as_posix())
