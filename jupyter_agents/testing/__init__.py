"""A scripted Messages server on loopback: only the model's words are made up.

with ScriptedModel() as model:
    model.on("Fix a.py", [Turn("On it.", call("read_file", path="a.py")), "All is well."])
    project = jupyter_agents.Project(**model.settings)
"""

from .script import Request, Turn, broken_call, call
from .server import ScriptedModel

__all__ = ["Request", "ScriptedModel", "Turn", "broken_call", "call"]
