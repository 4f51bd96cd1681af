import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from repos import commit, write
from shells import both_ways, runner

from jupyter_agents.workspace.commands.sandbox import sandbox_problem

KERNEL = """
import sys
from shells import checkout_of, runner
project, home, sandbox, command = sys.argv[1:]
print(runner(checkout_of(project, home), sandbox == "True")(command).output, end="")
"""
# Like the import hook that setuptools installs for a package in an unusual place.
FINDER = """
import importlib.util, sys
MAPPING = {"sample": %r}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""
# A build backend that needs nothing from an index.
BACKEND = """
import os, shutil, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    wheel = shutil.copy("sample-1-py3-none-any.whl", folder)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("sample.pth", os.path.abspath("lib"))
    return os.path.basename(wheel)
"""
PYPROJECT = """
project = {name = "sample", version = "1", requires-python = ">=3.11"}
build-system = {requires = [], build-backend = "backend", backend-path = ["."]}
"""
COMPILED = {
    "mesonpy": {
        "meson.build": """project('sample', 'c')
py = import('python').find_installation(pure: false)
py.extension_module('_fast', 'fast.c', install: true, subdir: 'sample')
py.install_sources('src/sample/__init__.py', subdir: 'sample')
""",
    },
    "scikit_build_core.build": {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.18)
project(sample LANGUAGES C)
find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
python_add_library(_fast MODULE fast.c WITH_SOABI)
install(TARGETS _fast DESTINATION sample)
""",
    },
}
EXTENSION = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) { return PyModuleDef_Init(&module); }
"""
WHERE = "-c 'import sample; print(sample.__file__)'"


class UsersEnvironment:
    """A venv inside the project, as people have it, from which a kernel runs commands."""

    def __init__(self, checkout):
        self.checkout, self.prefix = checkout, checkout.project / ".venv"
        venv.create(self.prefix, symlinks=True)
        self.python = self.prefix / "bin/python"
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": self.prefix}))
        ours = [sysconfig.get_path("purelib"), *map(str, Path(__file__).parents[1:3])]
        write(self.site, {"ours.pth": "\n".join(ours)})
        write(self.prefix, {"bin/where": f"#!{self.python}\nimport sample; print(sample.__file__)"})
        (self.prefix / "bin/where").chmod(0o755)

    def run(self, command, sandbox):
        places = [self.checkout.project, self.checkout.root.parent]
        line = [self.python, "-c", KERNEL, *places, str(sandbox), command]
        return subprocess.check_output(line, text=True)

    def content(self):
        return {file: file.read_bytes() for file in self.site.rglob("*") if file.is_file()}


def wheel(folder, name, files=()):
    info = f"{name}-1.dist-info"
    files = dict(files) | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)


@both_ways
@pytest.mark.parametrize(
    ("folder", "install"),
    [("src", "pth"), (".", "pth"), ("lib", "pth"), ("lib", "finder"), ("src", "copy")],
)
def test_commands_import_the_workspaces_code(checkout, repo, sandbox, folder, install):
    for root in (repo, checkout.root):
        write(root / folder, {"sample/__init__.py": ""})
    users = UsersEnvironment(checkout)
    installed = {
        "pth": {"sample.pth": str(repo / folder)},
        "copy": {"sample/__init__.py": ""},
        "finder": {
            "__editable__.sample.pth": "import __editable___sample_finder",
            "__editable___sample_finder.py": FINDER % str(repo / folder / "sample"),
        },
    }
    write(users.site, installed[install])
    ways = ["where", f"python {WHERE}", f"python3 -I {WHERE}", "PYTHONPATH=. where"]
    if install != "copy":
        ways.append(f"{users.python} {WHERE}")
    found = users.run("cd docs; " + "; ".join(ways), sandbox).splitlines()
    assert found == [str(checkout.root / folder / "sample/__init__.py")] * len(ways)


@both_ways
@pytest.mark.parametrize(
    "install",
    [
        "pip install --no-index -e .",
        "{prefix}/bin/python -m pip install --no-index -e .",
        ". {prefix}/bin/activate && uv pip install --offline -e .",
        "uv sync --offline",
    ],
)
def test_installing_never_touches_the_users_environment(checkout, repo, sandbox, install):
    if "uv " in install and not shutil.which("uv"):
        pytest.skip("needs uv")
    files = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "lib/sample/__init__.py": ""}
    write(checkout.root, files)
    wheel(checkout.root, "sample")
    users = UsersEnvironment(checkout)
    zipfile.ZipFile(checkout.root / "sample-1-py3-none-any.whl").extractall(users.site)
    before = users.content()
    text = users.run(f"({install.format(prefix=users.prefix)}) && where", sandbox)
    assert text.endswith(f"{checkout.root}/lib/sample/__init__.py\n"), text
    assert {f: c for f, c in users.content().items() if f.suffix != ".pyc"} == before


@pytest.mark.parametrize("backend", COMPILED)
def test_a_compiled_project_gives_the_workspaces_code_and_is_not_rebuilt(
    checkout, repo, backend, monkeypatch
):
    pytest.importorskip(backend)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=":")
    if not all(map(shutil.which, ("cc", "cmake", "ninja"))):
        pytest.skip("needs a C compiler, CMake and Ninja")
    pyproject = f"""project = {{name = "sample", version = "1"}}
build-system = {{requires = [], build-backend = "{backend}"}}
tool.scikit-build = {{build-dir = "build", editable.rebuild = true}}
"""
    files = {"pyproject.toml": pyproject, "fast.c": EXTENSION, **COMPILED[backend]}
    for root in (repo, checkout.root):
        write(root, files | {"src/sample/__init__.py": "from . import _fast"})
    users = UsersEnvironment(checkout)
    (pip,) = Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl")
    install = [users.python, pip / "pip", "install", "--no-index", "--no-build-isolation", "-e"]
    subprocess.run([*install, repo], check=True)
    write(repo, {"fast.c": "does not compile"})
    for sandbox in {not sandbox_problem(), False}:
        assert users.run("where", sandbox) == f"{checkout.root}/src/sample/__init__.py\n"


def test_installed_packages_shadow_the_kernels_and_outlast_the_shell(checkout):
    wheel(checkout.root, "hypothesis", {"hypothesis.py": "print('layered')"})
    assert runner(checkout)("pip install --no-index --force-reinstall *.whl").exit_code == 0
    assert runner(checkout)("python -c 'import hypothesis, pytest'").output == "layered\n"


def test_an_edit_of_the_same_size_is_never_hidden_by_bytecode(checkout):
    show = "python -c 'import a; print(a.A)'"
    edit = "cp -p a.py old; echo 'A = 2' > a.py; touch -r old a.py"
    assert runner(checkout)(f"{show}; {edit}; {show}").output == "1\n2\n"


def test_the_projects_modules_do_not_shadow_the_standard_library(checkout, monkeypatch, tmp_path):
    commit(checkout.root, {"src/random.py": "raise SystemExit('shadowed')"})
    write(tmp_path, {"extra/sitecustomize.py": "print('customised')"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "extra"))
    done = runner(checkout)("python -c 'import random, sys; print(sys.version)'")
    assert done.output == f"customised\n{sys.version}\n"
