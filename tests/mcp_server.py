"""A small MCP server that misbehaves on request. Run it for stdio, or use `serve_http`."""

import base64
import io
import json
import os
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAMES = ["who", "echo", "odd.name", "odd_name", "x" * 90, "picture", "huge", "fail", "hang", "die"]


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def picture():
    from PIL import Image

    Image.new("RGB", (4, 4)).save(saved := io.BytesIO(), "PNG")
    images = [base64.b64encode(data).decode() for data in (saved.getvalue(), b"broken")]
    return {"content": [{"type": "image", "mimeType": "image/png", "data": d} for d in images]}


def answer(message):
    """The reply to a message, or None."""
    method, given = message.get("method"), message.get("params") or {}
    name = given.get("name")
    if "id" not in message or name == "hang":
        return None
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
        return reply | {"result": about | {"protocolVersion": given["protocolVersion"]}}
    if method == "tools/list":
        at = int(given.get("cursor") or 0)
        schema = {"type": "object", "anyOf": [{"required": []}]}
        tools = [{"name": name, "inputSchema": schema} for name in NAMES[at : at + 3]]
        more = {"nextCursor": str(at + 3)} if at + 3 < len(NAMES) else {}
        return reply | {"result": {"tools": tools} | more}
    if method != "tools/call":
        return reply | {"error": {"code": -32601, "message": "No such method"}}
    results = {
        "who": lambda: text(json.dumps({"pid": os.getpid(), "env": dict(os.environ)})),
        "echo": lambda: text(json.dumps(given["arguments"])),
        "picture": picture,
        "huge": lambda: text("start " + "x" * 5_000_000 + " end"),
        "fail": lambda: text("No such row") | {"isError": True},
        "die": lambda: sys.exit("out of memory"),
    }
    return reply | {"result": results.get(name, lambda: text(name))()}


@contextmanager
def serve_http(token):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if message.get("params", {}).get("name") == "die":
                return
            allowed = self.headers["Authorization"] == f"Bearer {token}"
            reply = answer(message) if allowed else None
            body = json.dumps(reply).encode() if reply else b""
            self.send_response(200 if reply else 202 if allowed else 401)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


if __name__ == "__main__":
    print("A banner that is not JSON", flush=True)
    for line in sys.stdin:
        if reply := answer(json.loads(line)):
            print(json.dumps(reply), flush=True)
