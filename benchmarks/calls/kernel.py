"""A real kernel, driven as a notebook drives it."""

import ast
from collections.abc import Iterator
from typing import Any

from jupyter_client import BlockingKernelClient

PATIENCE = 600  # seconds


class Kernel:
    def __init__(self, client: BlockingKernelClient) -> None:
        self._client = client

    def run(self, code: str, **expressions: str) -> dict[str, Any]:
        """Silently, so that only `display()` shows anything."""
        options = {"silent": True, "user_expressions": expressions, "allow_stdin": True}
        reply = self._client.execute_interactive(
            code, **options, timeout=PATIENCE, output_hook=lambda _: None
        )["content"]
        for outcome in (reply, *reply.get("user_expressions", {}).values()):
            if outcome["status"] != "ok":
                raise RuntimeError(f"{code}\n{outcome['ename']}: {outcome['evalue']}")
        return reply["user_expressions"]

    def value(self, expression: str) -> Any:
        shown = self.run("", it=f"repr({expression})")["it"]["data"]["text/plain"]
        return ast.literal_eval(ast.literal_eval(shown))

    def exchange(self, comm: str, data: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Send to a comm, and give what it sends from then on."""
        message = self._client.session.msg("comm_msg", {"comm_id": comm, "data": data})
        self._client.shell_channel.send(message)
        while True:
            content = self._client.get_iopub_msg(PATIENCE)["content"]
            if content.get("comm_id") == comm:
                yield content["data"]
