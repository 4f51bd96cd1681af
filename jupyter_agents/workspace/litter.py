"""Files that tools leave behind, and that are nobody's work."""

import re
from pathlib import Path

_LITTER = re.compile(
    r"""(^|/)(
        __pycache__ | \.ipynb_checkpoints | \.virtual_documents | \.hypothesis | \.tox | \.nox
        | \.(pytest|mypy|ruff)_cache | \.pytype | \.eggs | [^/]+\.egg-info | \.git
    )(/|$)
    | (^|/)(
        [^/]+\.py[co] | \.coverage(\.[^/]+)? | \.DS_Store | \.eslintcache | \.jupyter_ystore\.db
        | \.~[^/]+\.ipynb | \.jupyter-agents\.tmp
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
MARKS_OF_PYTHON = ("pyvenv.cfg", "conda-meta")


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def is_environment(folder: Path) -> bool:
    """Whether a folder holds installed packages."""
    return folder.name == "node_modules" or any((folder / m).exists() for m in MARKS_OF_PYTHON)
