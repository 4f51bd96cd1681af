"""Makes a Python import the workspace's code where it would import the project's.

This file is copied to each workspace's scratch folder, and runs as any Python starts there.
So it stands alone, and keeps to what old versions understand.
"""

from __future__ import annotations

import os
import site
import sys


def start(project: str, root: str, layer: str, kernel: str, sites: list[str]) -> None:
    prefix = os.path.realpath(sys.prefix)
    if prefix == layer:
        for folder in sites:
            site.addsitedir(folder)
    # The user's own pip, called by its path, installs into the layer too.
    if prefix == kernel or (within(prefix, project) and not within(prefix, root)):
        os.environ["PIP_PYTHON"] = os.path.join(layer, "bin", "python")
    else:
        os.environ.pop("PIP_PYTHON", None)
    if root == project:
        return

    pythons = (prefix, layer, kernel, os.path.realpath(sys.base_prefix))
    fixed = [folder for folder in (root, *pythons, *sites) if within(folder, project)]

    def moved(path: str) -> str:
        real = os.path.realpath(path)
        if not within(real, project) or any(within(real, folder) for folder in fixed):
            return path
        return root + real[len(project) :]

    sys.path[:] = [moved(path) for path in sys.path]
    for table in finder_tables():
        for name, to in table.items():
            table[name] = moved(to) if isinstance(to, str) else [moved(path) for path in to]


def finder_tables() -> list[dict[str, str | list[str]]]:
    """Where the import hooks of editable installs (setuptools, hatch, PDM) find each package."""
    tables = []
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            tables += [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
        elif name == "editables.redirector":
            tables.append(module.RedirectingFinder._redirections)
    return tables


def within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def run_shadowed_sitecustomize() -> None:
    """Run the `sitecustomize` that Python would have found without ours."""
    here = os.path.dirname(__file__)
    for folder in sys.path:
        file = os.path.join(folder, "sitecustomize.py")
        if folder != here and os.path.isfile(file):
            with open(file, "rb") as source:
                exec(
                    compile(source.read(), file, "exec"),
                    {"__name__": "sitecustomize", "__file__": file},
                )
            return
