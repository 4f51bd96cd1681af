"""Finds the secret files in a folder, quickly enough to do it before each command."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from ...core.secrets import is_secret_file
from ..litter import MARKS_OF_PYTHON

CROWD = 100  # a folder with more secret files than this is hidden whole
# What looks like a key in these is a library's own, such as certifi's cacert.pem.
_LIBRARIES = {".git", "node_modules", "site-packages", "dist-packages", "certifi", "__pycache__"}
_OF_PYTHON = {"bin", "etc", "include", "lib", "lib64", "pkgs", "share", "ssl"}
_SETTLED = 2 * 10**9  # nanoseconds; a change within one tick of the clock would go unseen


class _Listing(NamedTuple):
    changed: int
    secrets: list[str]
    folders: list[str]


_listings: dict[str, _Listing] = {}


def find(top: Path, skip: set[str]) -> list[Path]:
    """Secret files and folders under `top`. Links are not followed, nor folders in `skip`."""
    found, folders = [], [] if top.name in _LIBRARIES else [str(top)]
    while folders:
        folder = folders.pop()
        try:
            listing = _list(folder)
        except OSError:
            continue
        if len(listing.secrets) > CROWD and folder != str(top):
            found.append(folder)
        else:
            found += listing.secrets
            folders += (path for path in listing.folders if path not in skip)
    return [Path(path) for path in found]


def _list(folder: str) -> _Listing:
    changed = os.stat(folder).st_ctime_ns
    if (known := _listings.get(folder)) and known.changed == changed:
        return known
    settled = time.time_ns() - changed > _SETTLED
    listing, is_python = _Listing(changed, [], []), False
    with os.scandir(folder) as entries:
        for entry in entries:
            is_python |= entry.name in MARKS_OF_PYTHON
            if is_secret_file(entry.name) and (
                not entry.is_dir() or is_secret_file(f"{entry.name}/any")
            ):
                listing.secrets.append(entry.path)
            elif entry.is_dir(follow_symlinks=False) and entry.name not in _LIBRARIES:
                listing.folders.append(entry.path)
    if is_python:
        listing.folders[:] = [p for p in listing.folders if os.path.basename(p) not in _OF_PYTHON]
    if settled:
        _listings[folder] = listing
    return listing
