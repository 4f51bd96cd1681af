"""As much of GitHub as `gh` needs for pull requests, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

URL = "http://github.localhost/team/project"  # gh speaks plain HTTP to this one host name


class Host:
    def __init__(self):
        self.pulls = {}  # by URL
        self.queries = []
        self.down = False

    def answer(self, query, variables):
        self.queries.append(query)
        if "createPullRequest" in query:
            given = variables["input"]
            url = f"{URL}/pull/{len(self.pulls) + 1}"
            self.pulls[url] = given | {"state": "OPEN", "url": url}
            return {"createPullRequest": {"pullRequest": {"id": url, "url": url}}}
        if "resource(" in query:
            found = {name: self.pulls.get(url) for name, url in variables.items()}
            return {name: pull and {"state": pull["state"]} for name, pull in found.items()}
        repository = {
            "id": "R",
            "name": "project",
            "owner": {"login": "team"},
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
        }
        if "pullRequests(" in query:
            same = [p for p in self.pulls.values() if p["headRefName"] == variables["headRefName"]]
            repository = {"pullRequests": {"nodes": same}, "defaultBranchRef": {"name": "main"}}
        if "repo_000" in query:
            return {"viewer": {"login": "team"}, "repo_000": repository}
        return {"repository": repository}


@contextmanager
def github(monkeypatch, folder):
    """Send every request of `gh` to a `Host`, by making it the proxy."""
    host = Host()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            data = None if host.down else host.answer(request["query"], request.get("variables"))
            self.send_response(503 if host.down else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        for name, value in {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.lower(), value)
        monkeypatch.setenv("GH_CONFIG_DIR", str(folder))
        monkeypatch.setenv("GH_HOST", "github.localhost")
        monkeypatch.setenv("GH_TOKEN", "dummy")
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "dummy")
        yield host
        server.shutdown()
