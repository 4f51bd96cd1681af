"""Whether a person can answer from a card, so that a blocking wait knows when to ask instead."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable

from ..engine.engine import Engine
from ..store.presence import is_watched

# How long a browser may take to draw its first card, or to come back from a reload.
GRACE_SECONDS = 10

_shown: defaultdict[str, set[str]] = defaultdict(set)
_expected_until: dict[str, float] = {}


def has_live_front_end() -> bool:
    """False in scripts, terminals and batch runs such as nbconvert's."""
    ipython = sys.modules.get("IPython")
    kernel = getattr(ipython and ipython.get_ipython(), "kernel", None)
    return bool(getattr(kernel, "_allow_stdin", False))


def note_shown(engine: Engine, ids: Iterable[str], *, live: bool) -> None:
    _shown[engine.id].update(ids)
    if live and "JPY_SESSION_NAME" in os.environ:  # a Jupyter server started this kernel
        _expected_until.setdefault(engine.id, time.monotonic() + GRACE_SECONDS)


def is_shown(engine: Engine, ids: Iterable[str]) -> bool:
    return _shown[engine.id].issuperset(ids)


def clicks_arrive(engine: Engine) -> bool:
    """A browser showing this project can answer while this kernel is blocked."""
    if is_watched(engine.home):
        _expected_until[engine.id] = time.monotonic() + GRACE_SECONDS
    return time.monotonic() < _expected_until.get(engine.id, 0)
