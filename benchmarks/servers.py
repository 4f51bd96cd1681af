"""The tests' real Jupyter server, and their driver of its page."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from lab import Lab, jupyter_server, until

__all__ = ["Lab", "jupyter_server", "until"]
