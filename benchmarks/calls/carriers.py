"""The browser's side of the two carriers: a widget's comm, and the Jupyter server's routes."""

import asyncio
import json
from types import SimpleNamespace
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import aiohttp

from .kernel import Kernel

Json = dict[str, Any]


def _check(asked: object, answer: Json) -> None:
    if "problem" in answer:
        raise RuntimeError(asked, answer["problem"])


class Comm:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        kernel.run("carrier = one.widget")
        self._id = kernel.value("carrier.model_id")

    def watch(self, query: Json) -> None:
        key = json.dumps(query)
        wish = {"method": "update", "state": {"_wanted": [key]}}
        for message in self._kernel.exchange(self._id, wish):
            if answer := message.get("state", {}).get("_answers", {}).get(key):
                return _check(query, answer)
        return None

    def post(self, op: str, arguments: Json) -> None:
        call = {"method": "custom", "content": {"call": 0, "op": op, "arguments": arguments}}
        heard = self._kernel.exchange(self._id, call)
        _check(op, next(m["content"]["answer"] for m in heard if m["method"] == "custom"))

    def close(self) -> None:
        self._kernel.run("carrier.close()")


class Routes:
    def __init__(self, kernel: Kernel, server: SimpleNamespace) -> None:
        self._project, self._url = kernel.value("p.engine.id"), f"{server.url}jupyter-agents"
        self._signed = {"Authorization": f"token {server.token}"}
        self._opener = build_opener(ProxyHandler({}))

    def watch(self, query: Json) -> None:
        async def first_answer() -> Json:
            async with (
                aiohttp.ClientSession(headers=self._signed) as session,
                session.ws_connect(f"{self._url}/feed", max_msg_size=0) as socket,
            ):
                await socket.send_json({"watch": [[self._project, json.dumps(query)]]})
                return (await socket.receive_json())["answer"]

        _check(query, asyncio.run(first_answer()))

    def post(self, op: str, arguments: Json) -> None:
        self.get(f"projects/{self._project}/{op}", json.dumps(arguments).encode())

    def get(self, path: str, body: bytes | None = None) -> None:
        with self._opener.open(Request(f"{self._url}/{path}", body, self._signed)) as response:
            _check(path, json.load(response))

    def close(self) -> None:
        pass
