"""Every benchmark, one after another. Run it on a quiet machine."""

import subprocess
import sys
from pathlib import Path

ALL = (
    "turns",
    "kernel",
    "record",
    "maps",
    "runs",
    "calls",
    "board",
    "cluster",
    "search",
    "workspaces",
)

for name in sys.argv[1:] or ALL:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
