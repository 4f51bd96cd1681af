"""Requests with one answer: the list of projects, and what a view reads once or a button does."""

from pathlib import Path

import msgspec
from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from tornado import web

from ..core.errors import Error
from ..core.text import Json
from ..views.calls import READS, respond
from .projects import RESOURCE, find_engine, list_projects


def served_folder(handler: JupyterHandler) -> Path:
    return Path(handler.settings["server_root_dir"]).expanduser().resolve()


async def require(handler: JupyterHandler, action: str) -> None:
    allowed = handler.authorizer.is_authorized(handler, handler.current_user, action, RESOURCE)
    if not await ensure_async(allowed):
        raise web.HTTPError(403, f"You may not {action} {RESOURCE} on this server.")


class ProjectsHandler(APIHandler):
    auth_resource = RESOURCE
    _track_activity = False  # an open tab must not keep an idle server from being culled

    @web.authenticated
    @authorized
    def get(self) -> None:
        self.finish({"projects": list_projects(served_folder(self))})


class CallHandler(APIHandler):
    @web.authenticated
    async def post(self, project: str, op: str) -> None:
        await require(self, "read" if op in READS else "execute")
        try:
            engine = find_engine(project)
            arguments = msgspec.json.decode(self.request.body or b"{}", type=Json)
        except KeyError as error:
            raise web.HTTPError(404, "%s", error.args[0]) from error
        except (Error, ValueError) as error:
            raise web.HTTPError(400, "%s", error) from error
        await self.finish(await respond(engine, op, arguments))
