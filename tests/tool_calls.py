"""Calling tools on a real workspace, with a person who is scripted."""

import asyncio

from jupyter_agents.agent.tools import READ, WRITE, run_command
from jupyter_agents.core.brief import Brief
from jupyter_agents.core.errors import ToolError
from jupyter_agents.store.home import project_home
from jupyter_agents.workspace.folder import Folder
from jupyter_agents.workspace.local import LocalWorkspace

TOOLS = {tool.name: tool for tool in (*READ, *WRITE, run_command)}


class Caller:
    """A `Call` that notes every action. Used as `caller.read_file(path=...)`."""

    id = "call"

    def __init__(self, workspace=None, runner=None):
        self.workspace, self.runner = workspace, runner
        self.actions, self.questions = [], []
        self.decide = lambda action: None
        self.may_read = lambda path: True

    async def permit(self, action):
        self.actions.append(action)
        self.decide(action)

    async def ask(self, question, choices=()):
        self.questions.append((question, list(choices)))
        return "the second"

    @property
    def root(self):
        return self.workspace.checkout.root

    def call(self, tool, /, **arguments):
        return self.runner.run(TOOLS[tool].run(arguments, self))

    def __getattr__(self, tool):
        if tool not in TOOLS:
            raise AttributeError(tool)
        return lambda **arguments: self.call(tool, **arguments).content


def deny(action):
    raise ToolError("Denied.")


async def open_workspace(root, id="one", *, make=None, sandbox=False, wait=True, **options):
    brief = Brief("Work", **options)
    folder = Folder(root, project_home(root))
    in_project = brief.read_only or brief.isolation == "shared"
    copy = brief.isolation == "copy"
    snapshot = None if in_project else await folder.snapshot(link=brief.link, copy=copy)
    checkout = await folder.open(id, brief, snapshot, protected=True)
    if wait:
        await checkout.ready()
    if make:
        return await make(folder, checkout, brief, sandbox)
    return LocalWorkspace(checkout, sandbox=sandbox)


def callers(make=None):
    """The body of a fixture that opens workspaces, and closes them afterwards."""
    opened = []
    with asyncio.Runner() as runner:

        def start(root, **options):
            opened.append(runner.run(open_workspace(root, f"i{len(opened)}", make=make, **options)))
            return Caller(opened[-1], runner)

        yield start
        for workspace in opened:
            runner.run(workspace.close())
