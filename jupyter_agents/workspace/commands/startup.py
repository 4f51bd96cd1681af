"""Makes a Python import the workspace's code where it would import the project's.

This file is copied to each workspace's scratch folder, and runs as any Python starts there.
So it stands alone, and keeps to what old versions understand.
"""

from __future__ import annotations

import os
import site
import sys

TYPE_CHECKING = False  # importing `typing` would slow every start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def start(project: str, root: str, layer: str, kernel: str, sites: list[str]) -> None:
    prefix = os.path.realpath(sys.prefix)
    if prefix == layer:
        # Not in the .pth file, where Python 3.15 warns of a folder that is missing.
        source = os.path.join(root, "src")
        if root in sys.path and not os.path.exists(os.path.join(source, "__init__.py")):
            sys.path.insert(sys.path.index(root), source)
        for folder in sites:
            site.addsitedir(folder)
    # The user's own pip, called by its path, installs into the layer too.
    if prefix == kernel or (within(prefix, project) and not within(prefix, root)):
        os.environ["PIP_PYTHON"] = os.path.join(layer, "bin", "python")
    else:
        os.environ.pop("PIP_PYTHON", None)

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
    for finder in sys.meta_path:
        if type(finder).__name__ == "ScikitBuildInplaceFinder":
            vars(finder)["search_paths"] = [moved(path) for path in vars(finder)["search_paths"]]
        file = getattr(sys.modules.get(type(finder).__module__), "__file__", None)
        if file and any(within(os.path.realpath(file), folder) for folder in sites):
            stop_rebuilding(finder, moved)


def stop_rebuilding(finder: Any, moved: Callable[[str], str]) -> None:
    """Keep an import from compiling in the user's build folder, and use what is built there."""
    if hasattr(finder, "rebuild_flag"):  # scikit-build-core
        finder.rebuild_flag = False
    if not (build := meson_build(finder)):
        return
    trees: list[object] = []

    def source(path: str) -> str:
        return path if within(path, build) else moved(path)

    def modules() -> object:
        if not trees:
            plan = meson_info(build, "intro-install_plan")
            plan = {kind: {source(path): plan[kind][path] for path in plan[kind]} for kind in plan}
            trees.append(sys.modules[type(finder).__module__].collect(plan))
        return trees[0]

    finder._rebuild = modules


def meson_build(finder: Any) -> str | None:
    return finder._build_path if type(finder).__name__ == "MesonpyMetaFinder" else None


def meson_info(build: str, name: str) -> Any:
    import json

    with open(os.path.join(build, "meson-info", name + ".json"), "rb") as file:
        return json.load(file)


def finder_tables() -> list[dict[str, str | list[str]]]:
    """Where the import hooks of editable installs find each package."""
    tables = []
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            tables += [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
        elif name == "editables.redirector":  # hatch, PDM
            tables.append(module.RedirectingFinder._redirections)
    for finder in sys.meta_path:
        if type(finder).__name__ == "ScikitBuildRedirectingFinder":
            known = vars(finder)
            tables += [known["known_source_files"], known.get("submodule_search_locations", {})]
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
