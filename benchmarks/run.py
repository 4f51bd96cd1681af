"""Every benchmark, or those named, and then the goals that were missed. Use a quiet machine."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from harness import MISSED

# Those that leave the disk busy come last.
ALL = "turns kernel record maps runs board pages cluster search calls workspaces"


def misses_of(name: str) -> Iterator[str]:
    print(f"\n## {name}", flush=True)
    began = time.monotonic()
    command = [sys.executable, "-u", "-m", name]
    here = Path(__file__).parent
    with subprocess.Popen(command, cwd=here, stdout=subprocess.PIPE, text=True) as benchmark:
        for line in benchmark.stdout:
            print(line, end="", flush=True)
            if line.rstrip().endswith(MISSED):
                yield " ".join(line.split()[:-1])
    if benchmark.returncode:
        yield f"it failed, with exit code {benchmark.returncode}"
    print(f"({time.monotonic() - began:.0f} s)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=ALL.split(), metavar="NAME", help=ALL)
    missed = [f"{name}: {miss}" for name in parser.parse_args().names for miss in misses_of(name)]
    print("\n## Missed" if missed else "\nEvery goal was met.", *missed, sep="\n")
    sys.exit(bool(missed))
