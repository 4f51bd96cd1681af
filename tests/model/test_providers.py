"""Credentials, and the SDK's cloud clients against loopback servers in their own dialects."""

import base64
import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import pytest
from callers import Caller, finish, open_spend, text

from jupyter_agents.agent.model import Model, ModelError
from jupyter_agents.core.errors import Refused
from jupyter_agents.testing import Turn, call
from jupyter_agents.testing.events import compose, events

KEY = "made-up-key-of-the-user"


def aws_frame(event):
    payload = json.dumps({"bytes": base64.b64encode(event.split(b"data: ")[1]).decode()}).encode()
    fields = {b":event-type": b"chunk", b":message-type": b"event"}
    headers = b"".join(
        bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in fields.items()
    )
    start = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = start + struct.pack(">I", zlib.crc32(start)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


class Cloud(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append((self.path, self.headers, body))
        status, kind, data = self.server.answers.pop(0) if self.server.answers else self.play(body)
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(data)

    def play(self, body):
        first = len(body["messages"]) == 1
        turn = Turn("", call("look", at="é"), thinking="Hm.") if first else Turn("Seen.")
        message = compose(turn, body | {"model": "m"}, "", {"input_tokens": 1_000_000 * first})
        chunks = list(events(message, 3, broken=False))
        if self.path.endswith("invoke-with-response-stream"):
            return 200, "application/vnd.amazon.eventstream", b"".join(map(aws_frame, chunks))
        return 200, "text/event-stream", b"".join(chunks)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def cloud():
    with ThreadingHTTPServer(("127.0.0.1", 0), Cloud) as server:
        server.seen, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def caller(tmp_path):
    return Caller(open_spend(tmp_path))


CLIENTS = {
    "Anthropic": ({"api_key": KEY}, "/v1/messages"),
    "AnthropicFoundry": ({"api_key": KEY}, "/v1/messages"),
    "AnthropicVertex": (
        {"access_token": KEY, "region": "global", "project_id": "p"},
        "/models/claude-sonnet-5-6:streamRawPredict",
    ),
    "AnthropicBedrock": (
        {"aws_access_key": "made-up", "aws_secret_key": KEY, "aws_region": "us-east-1"},
        "/model/global.anthropic.claude-sonnet-5-6/invoke-with-response-stream",
    ),
}


@pytest.mark.parametrize("flavour", ["", "Async"])
@pytest.mark.parametrize("name", CLIENTS)
def test_a_given_client_is_used_retried_and_priced(cloud, caller, name, flavour):
    if "Bedrock" in name:
        pytest.importorskip("botocore")
    options, path = CLIENTS[name]
    client = getattr(anthropic, flavour + name)(base_url=cloud.url, **options)
    cloud.answers.append((503, "application/json", b'{"message": "Busy"}'))
    assert finish({"client": client}, caller).content == text("Seen.")
    assert [seen.endswith(path) for seen, _, _ in cloud.seen] == [True] * 3
    thought, called = cloud.seen[-1][2]["messages"][1]["content"]
    assert (thought["thinking"], called["input"]) == ("Hm.", {"at": "é"})
    assert caller.cost == pytest.approx(2, abs=0.01)
    assert not client.is_closed()


@pytest.mark.parametrize("kind", [anthropic.Anthropic, anthropic.AsyncAnthropic])
def test_a_given_client_survives_broken_streams(server, caller, kind):
    server.on("Go", [Turn("Whole.", faults=["cut", "error_event", "end", "drop"])])
    client = kind(**server.settings)
    assert Model(client=client).scripted
    assert finish({"client": client}, caller).content == text("Whole.")


def test_no_credentials_is_an_error_that_names_the_ways_out():
    with pytest.raises(Refused, match=r"ANTHROPIC_API_KEY.*base_url=.*client="):
        Model()
    with pytest.raises(Refused, match="must be a URL"):
        Model(base_url="localhost:8080")


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/"])
def test_a_local_server_needs_no_key_and_gets_none(cloud, caller, monkeypatch, suffix):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert not Model(base_url=cloud.url).scripted
    finish({"base_url": cloud.url + suffix}, caller)
    path, headers, _ = cloud.seen[0]
    assert path == "/v1/messages"
    assert KEY not in str(headers)


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
def test_the_environment_can_name_the_server_and_the_key(cloud, caller, monkeypatch, variable):
    monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", cloud.url)
    finish({}, caller)
    assert KEY in str(cloud.seen[0][1])


@pytest.mark.parametrize("key", [KEY + "\nmore", KEY + "…"])
def test_a_key_that_no_header_can_hold_is_refused_unshown(key):
    with pytest.raises(Refused, match="Copy it again") as failure:
        Model(api_key=key)
    assert KEY not in str(failure.value)


def test_a_web_page_is_not_taken_for_the_api(cloud, caller):
    cloud.answers.append((200, "text/html", b"<h1>Log in</h1>"))
    with pytest.raises(ModelError, match="web page"):
        finish({"base_url": cloud.url}, caller)


@pytest.mark.parametrize("data", [b"data: {oops\n\n", b'data: {"type": "content_block_delta"}\n\n'])
@pytest.mark.parametrize("given", [False, True])
def test_a_garbled_stream_is_retried(cloud, caller, data, given):
    cloud.answers.append((200, "text/event-stream", b"event: content_block_delta\n" + data))
    client = anthropic.Anthropic(base_url=cloud.url, api_key=KEY) if given else None
    assert finish({"base_url": cloud.url, "client": client}, caller).content == text("Seen.")
