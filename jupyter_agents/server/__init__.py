"""The Jupyter Server extension: routes that reach agents even while their kernel is busy."""

from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join

from .routes import CallHandler, ProjectsHandler
from .socket import FeedHandler


def _load_jupyter_server_extension(app: ServerApp) -> None:
    routes = {
        "projects": ProjectsHandler,
        r"projects/(\w+)/(\w+)": CallHandler,
        "feed": FeedHandler,
    }
    app.web_app.add_handlers(  # type: ignore[no-untyped-call]
        ".*$",
        [(url_path_join(app.base_url, "jupyter-agents", path), routes[path]) for path in routes],
    )
