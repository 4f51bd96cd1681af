"""The server's routes, on a real Jupyter server under a base URL."""

import asyncio
import json
import os

import pytest
from lab import jupyter_server
from repos import make_repo
from scripts import until
from tornado.httpclient import HTTPClient, HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from jupyter_agents.store.presence import is_watched, unsaved_files
from jupyter_agents.testing import call
from jupyter_agents.views import reach

AUTHORIZER = """
from jupyter_server.auth import Authorizer

class ByHeader(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return f"{action} {resource}" not in handler.request.headers.get("X-Forbid", "")

c.ServerApp.authorizer_class = ByHeader
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    with jupyter_server(folder, python_config=AUTHORIZER) as server:
        server.signed = {"Authorization": f"token {server.token}"}
        yield server


@pytest.fixture
def repo(server, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENTS_HOME", str(server.home))
    return make_repo(server.root / os.urandom(4).hex(), {"a.py": "A = 1\n"})


@pytest.fixture
def request_id(project, model):
    model.on("Ask", [call("ask_user", question="Which?")])
    project.spawn("Ask me")
    return until(project.engine.record.requests)[0].id


def fetch(server, path, headers, body=None):
    body = body if isinstance(body, str | None) else json.dumps(body)
    method = "POST" if body else "GET"
    return HTTPClient().fetch(
        f"{server.url}{path}",
        method=method,
        headers=headers,
        body=body,
        follow_redirects=False,
        raise_error=False,
    )


def post(server, project, op, body, headers=None):
    path = f"jupyter-agents/projects/{project.engine.id}/{op}"
    return fetch(server, path, server.signed if headers is None else headers, body)


def cookies(server):
    jar = fetch(server, f"lab?token={server.token}", {}).headers.get_list("Set-Cookie")
    return dict(cookie.split(";")[0].split("=", 1) for cookie in jar)


def with_cookies(jar):
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in jar.items())}


async def connect(server, headers):
    url = f"{server.url.replace('http', 'ws')}jupyter-agents/feed"
    return await websocket_connect(HTTPRequest(url, headers=headers))


def test_acting_takes_a_login_an_xsrf_token_and_permission(server, project, request_id):
    answer, jar = {"request": request_id, "approved": True, "text": "This."}, cookies(server)
    viewer = server.signed | {"X-Forbid": "execute jupyter_agents"}
    for headers in ({}, {"Authorization": "token wrong"}, with_cookies(jar), viewer):
        assert post(server, project, "answer", answer, headers).code == 403
    assert post(server, project, "settings", {"": 0}, viewer).code == 200
    assert project.requests

    browser = with_cookies(jar) | {"X-XSRFToken": jar["_xsrf"]}
    outcomes = [json.loads(post(server, project, "answer", answer, browser).body) for _ in range(2)]
    assert outcomes == [{"data": True}, {"data": False}]


def test_reading_takes_a_login_our_origin_and_permission(server):
    barred = server.signed | {"X-Forbid": "read jupyter_agents"}
    other_site = with_cookies(cookies(server)) | {"Origin": "http://elsewhere.invalid"}
    for headers in ({}, barred):
        assert fetch(server, "jupyter-agents/projects", headers).code == 403
    for headers in ({}, barred, other_site):
        with pytest.raises(HTTPClientError, match="403"):
            asyncio.run(connect(server, headers))


def test_only_known_projects_and_listed_operations(server, project):
    listed = json.loads(fetch(server, "jupyter-agents/projects", server.signed).body)["projects"]
    assert (listed[0]["id"], listed[0]["path"]) == (project.engine.id, project.path.name)
    for name in ("0" * 12, "..", "%2Ftmp"):
        assert fetch(server, f"jupyter-agents/projects/{name}/roles", server.signed, "{}").code in (
            404,
            405,
        )
    assert post(server, project, "roles", "[1]").code == 400
    for op, body, said in [
        ("run", {"id": "x", "command": "true", "timeout": 1}, "Unknown operation"),
        ("merge", {"id": "nobody"}, "not in the record"),
        ("configure", {"changes": {"base_url": "http://elsewhere.invalid"}}, "Unknown setting"),
    ]:
        assert said in json.loads(post(server, project, op, body).body)["problem"]["message"]


def test_the_feed_follows_changes_and_tells_kernels_of_the_browser(server, project, request_id):
    engine = project.engine

    async def watch():
        socket = await connect(server, server.signed)
        wishes = [[engine.id, '{"view":"alerts"}'], [engine.id, "nonsense"], ["gone", "{}"]]
        unsaved = [f"{project.path.name}/a.py", "outside.py"]
        await socket.write_message(json.dumps({"watch": wishes, "unsaved": unsaved}))
        heard = [json.loads(await socket.read_message()) for _ in wishes]
        answers = {message["key"]: message["answer"] for message in heard}
        assert answers['{"view":"alerts"}']["data"]["requests"][0]["id"] == request_id
        assert answers["nonsense"].keys() == answers["{}"].keys() == {"problem"}
        assert reach.clicks_arrive(engine)
        assert unsaved_files(engine.home) == {"a.py"}
        project.requests[0].answer("This.")
        while json.loads(await socket.read_message())["answer"]["data"]["counts"]["done"] == 0:
            pass
        socket.close()

    assert not reach.clicks_arrive(engine)
    asyncio.run(watch())
    until(lambda: not is_watched(engine.home))
