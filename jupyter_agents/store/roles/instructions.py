"""What a project tells every agent."""

from pathlib import Path

from ...core.secrets import is_secret_file
from ...core.text import clip

LIMIT = 40_000


def project_instructions(root: Path) -> str:
    """The text of AGENTS.md, else of CLAUDE.md, else nothing."""
    root = root.resolve()
    for pattern in ("[Aa][Gg][Ee][Nn][Tt][Ss].[Mm][Dd]", "[Cc][Ll][Aa][Uu][Dd][Ee].[Mm][Dd]"):
        for file in sorted(root.glob(pattern)):
            if _belongs(file, root) and (text := file.read_text("utf-8-sig", "replace").strip()):
                return clip(text, LIMIT, f"Read {file.name} for the rest.")
    return ""


def _belongs(file: Path, root: Path) -> bool:
    """A link in a cloned repository must not send one of the user's other files to the model."""
    if not file.is_file() or not (target := file.resolve()).is_relative_to(root):
        return False
    inside = target.relative_to(root)
    return ".git" not in inside.parts and not is_secret_file(inside.as_posix())
