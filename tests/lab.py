"""A real Jupyter server with private settings, and a page of it to drive."""

import json
import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import nbformat
from scripts import until

import jupyter_agents
from jupyter_agents.store.database import encode
from jupyter_agents.views import queries
from jupyter_agents.views.output import MIME

PREFERENCES = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}


@contextmanager
def jupyter_server(folder, *, extension=True, python_config=""):
    """It serves `folder/files` under a base URL, as on JupyterHub."""
    root, token = folder / "files", secrets.token_hex(16)
    root.mkdir(exist_ok=True)
    for name, values in PREFERENCES.items():
        file = folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    # Ahead of the copy that was made at installation, which may be older.
    built = folder / "data/labextensions/jupyter-agents"
    built.parent.mkdir(parents=True)
    built.symlink_to(Path(jupyter_agents.__file__).parent / "labextension")
    if not extension:
        (folder / "config/labconfig").mkdir()
        disabled = {"disabledExtensions": {"jupyter-agents": True}}
        (folder / "config/labconfig/page_config.json").write_text(json.dumps(disabled))
    config = {
        "ServerApp": {
            "root_dir": str(root),
            "base_url": "/user/someone/",
            "ip": "127.0.0.1",
            "port": 0,
            "allow_root": True,
            "open_browser": False,
            "jpserver_extensions": {
                "jupyter_agents": extension,
                "jupyter_lsp": False,
                "nbdime": False,
            },
        },
        "IdentityProvider": {"token": token},
        "LabApp": {
            "expose_app_in_browser": True,
            "news_url": None,
        },
        "JupyterNotebookApp": {"expose_app_in_browser": True},
    }
    (folder / "config/jupyter_server_config.json").write_text(json.dumps(config))
    (folder / "config/jupyter_server_config.py").write_text(python_config)
    (folder / "tmp").mkdir()
    private = {
        "TMPDIR": str(folder / "tmp"),
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "JUPYTER_CONFIG_PATH": str(folder / "config"),
        "JUPYTER_DATA_DIR": str(folder / "data"),
        "JUPYTER_PATH": str(folder / "data"),
        "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
        "JUPYTER_AGENTS_HOME": str(folder / "agents"),
        "IPYTHONDIR": str(folder / "ipython"),
        "ANTHROPIC_CONFIG_DIR": str(folder / "anthropic"),
        "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    log = folder / "server.log"
    command = [sys.executable, "-m", "jupyterlab", "--LabApp.extension_manager=readonly"]
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env=os.environ | private, stdout=output, stderr=output
        ) as process,
    ):
        try:
            until(lambda: process.poll() is not None or "is running at" in log.read_text())
            assert process.poll() is None, log.read_text()
            port = until(lambda: re.search(r"127\.0\.0\.1:([1-9]\d*)/", log.read_text()))[1]
            url = f"http://127.0.0.1:{port}/user/someone/"
            yield SimpleNamespace(url=url, token=token, root=root, home=folder / "agents", log=log)
        finally:
            process.terminate()


def output_of(project, query):
    subject = {"project": project.engine.id, "key": encode(query), "output": secrets.token_hex(4)}
    return nbformat.v4.new_output("display_data", {MIME: subject})


class Lab:
    def __init__(self, browser, server, path="lab?reset", **options):
        self.server = server
        options = {"viewport": {"width": 1280, "height": 1000}} | options
        self.page = browser.new_context(**options).new_page()
        self.page.set_default_timeout(40_000)
        self.page.goto(f"{server.url}{path}{'&' if '?' in path else '?'}token={server.token}")
        self._wait_for_app()

    def _wait_for_app(self):
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => {})")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def reload(self):
        self.page.reload()
        self._wait_for_app()

    def command(self, name, **arguments):
        """Without waiting for it: running cells may block."""
        self.page.evaluate(
            "([name, args]) => void jupyterapp.commands.execute(name, args)", [name, arguments]
        )

    def open(self, file, *, kernel=False):
        id = self.page.evaluate(
            """async ([path, start]) => {
                const kernelPreference = {shouldStart: start, canStart: start};
                const widget = await jupyterapp.commands.execute(
                    'docmanager:open', {path, kernelPreference});
                await widget.context.ready;
                if (start) await widget.sessionContext.ready;
                if (start) await widget.sessionContext.session.kernel.info;
                window.opened = widget;
                return widget.id;
            }""",
            [str(file.relative_to(self.server.root)), kernel],
        )
        return self.page.locator(f'[id="{id}"]')

    def notebook(self, file, *sources):
        write_notebook(file, *map(nbformat.v4.new_code_cell, sources))
        return self.open(file, kernel=bool(sources))

    def run(self, source):
        """Add a cell to the notebook that is showing, and start it."""
        return self._add_cell(source=source)

    def show(self, handle):
        """The card of work that this process runs, in a notebook that has no kernel."""
        if isinstance(handle, jupyter_agents.Group):
            key = queries.Group.key_for(handle.project.engine.record, [each.id for each in handle])
            return self.show_query(handle.project, queries.Group(key))
        return self.show_query(handle.project, queries.Agent(handle.id))

    def show_query(self, project, query):
        if not self.page.locator(".jp-NotebookPanel").count():
            self.notebook(project.engine.root.with_suffix(".ipynb"))
        return self._add_cell(source="", outputs=[output_of(project, query)])

    def _add_cell(self, **cell):
        index = self.page.evaluate(
            """cell => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.model.sharedModel.addCell(
                    {cell_type: 'code', metadata: {trusted: true}, ...cell});
                notebook.activeCellIndex = notebook.widgets.length - 1;
                if (cell.source) jupyterapp.commands.execute('notebook:run-cell');
                return notebook.widgets.length - 1;
            }""",
            cell,
        )
        return self.cell(index)

    def cell(self, index):
        notebook = self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden)")
        return notebook.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def dashboard(self, project, *, tab=True):
        self.command("jupyter-agents:open-tab" if tab else "jupyter-agents:show")
        panel = self.page.locator(f"#jupyter-agents-{'dashboard' if tab else 'sidebar'}")
        name = project.engine.root.name
        panel.locator(".ja-toolbar", has_text=name).wait_for()
        if (picker := panel.get_by_label("Project", exact=True)).count():
            picker.select_option(project.engine.id)
        return panel

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.locator(f'body[data-jp-theme-name="JupyterLab {name}"]').wait_for(
            state="attached"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def close_all(self):
        self.page.evaluate(
            """async () => {
                for (const widget of [...jupyterapp.shell.widgets('main')]) {
                    widget.context?.dispose();
                    widget.dispose();
                }
                await jupyterapp.commands.execute(
                    'filebrowser:go-to-path', {path: '/', dontShowBrowser: true});
                jupyterapp.shell.collapseLeft();
                await jupyterapp.serviceManager.sessions.shutdownAll();
            }"""
        )


def write_notebook(file, *cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = list(cells) or [nbformat.v4.new_code_cell()]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), file)


def opening(model, folder=".", **settings):
    """The cell that points a kernel at the scripted model."""
    return (
        "%load_ext jupyter_agents\nimport jupyter_agents as ja\n"
        f"p = ja.Project({str(folder)!r}, **{model.settings | settings!r})\nja.use(p);"
    )


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=isinstance(name, str))


def tab(scope, name):
    return scope.get_by_role("tab", name=name)
