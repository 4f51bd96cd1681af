"""Serve a scripted model from its own process. It prints its URL and stops when stdin closes."""

import argparse
import runpy
import sys
from contextlib import suppress

from . import ScriptedModel

parser = argparse.ArgumentParser(prog="python -m jupyter_agents.testing", description=__doc__)
parser.add_argument("script", nargs="?", help="a Python file that calls model.on(...)")
parser.add_argument("--port", type=int, default=0, help="by default, any free one")
parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
parser.add_argument("--lax", action="store_true", help="skip the checks and the cache")
options = parser.parse_args()

model = ScriptedModel(port=options.port, latency=options.latency, strict=not options.lax)
if options.script:
    runpy.run_path(options.script, {"model": model})
with model, suppress(KeyboardInterrupt):
    print(model.url, flush=True)
    sys.stdin.read()
sys.exit("\n".join(model.violations) or None)
