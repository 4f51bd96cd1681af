"""A program that runs in the sandbox, starts a Jupyter kernel there, and speaks for it.

It reads one request a line, and writes one reply of bounded size for each. So however much a cell
prints, the user's kernel pays nothing for it. It imports nothing from this package.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from jupyter_client.blocking.client import BlockingKernelClient

Json = dict[str, Any]

MAX_OUTPUTS = 40
MAX_TEXT = 20_000
MAX_IMAGES = 8
MAX_IMAGE_BYTES = 24_000_000  # of one cell, as base64
_TOO_MANY = f"[Image not shown: a cell may show {MAX_IMAGES}, of moderate size]"


def shorten(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[: MAX_TEXT // 2]}\n[… output cut]\n{text[-MAX_TEXT // 4 :]}"


class Outputs:
    """A cell's nbformat outputs: the first and the last of them, each shortened."""

    def __init__(self) -> None:
        self._kept: list[Json] = []
        self._dropped = 0

    def add(self, kind: str, content: Json) -> None:
        last = self._kept[-1] if self._kept else {}
        if kind == "clear_output":
            self._kept, self._dropped = [], 0
        elif kind == "stream" and last.get("name") == content["name"]:
            last["text"] = shorten(last["text"] + content["text"])
        elif kind == "stream":
            self._keep(kind, name=content["name"], text=shorten(content["text"]))
        elif kind == "error":
            trace = shorten("\n".join(content["traceback"]))
            cause = shorten(content["evalue"])
            self._keep(kind, ename=content["ename"], evalue=cause, traceback=[trace])
        elif kind == "display_data":
            self._keep(kind, data=content["data"], metadata={})
        elif kind == "execute_result":
            self._keep(kind, data=content["data"], metadata={}, execution_count=None)

    def _keep(self, kind: str, **fields: Any) -> None:
        self._kept.append({"output_type": kind, **fields})
        if len(self._kept) > MAX_OUTPUTS:
            del self._kept[MAX_OUTPUTS // 2]
            self._dropped += 1

    def finish(self) -> list[Json]:
        images = size = 0
        for output in (output for output in self._kept if "data" in output):
            given = output["data"]
            data = output["data"] = {"text/plain": shorten(str(given.get("text/plain", "")))}
            for kind in ("text/html", "text/markdown", "text/latex"):
                if isinstance(given.get(kind), str) and len(given[kind]) <= MAX_TEXT:
                    data[kind] = given[kind]
            if kind := next((k for k in ("image/png", "image/jpeg") if given.get(k)), ""):
                images, size = images + 1, size + len(str(given[kind]))
                fits = images <= MAX_IMAGES and size <= MAX_IMAGE_BYTES
                data |= {kind: str(given[kind])} if fits else {"text/plain": _TOO_MANY}
        if self._dropped:
            notice = {"name": "stderr", "text": f"[… {self._dropped:,} outputs cut]\n"}
            self._kept.insert(MAX_OUTPUTS // 2, {"output_type": "stream", **notice})
        return self._kept


class Host:
    def __init__(self) -> None:
        # Relative to the current folder, since the path of a socket may have only 103 bytes.
        self._client = BlockingKernelClient(connection_file="kernel.json", transport="ipc", ip="k")
        self._client.write_connection_file()
        self._kernel = subprocess.Popen(
            [sys.executable, "-m", "ipykernel_launcher", "-f", "kernel.json", *_OPTIONS],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=os.environ
            | _QUIET
            | {"JPY_PARENT_PID": str(os.getpid()), "IPYTHONDIR": os.getcwd()},
        )
        self._client.start_channels(stdin=False, hb=False, control=False)
        while not self._is_heard():
            if self._kernel.poll() is not None:
                sys.exit(f"ipykernel ended with exit code {self._kernel.returncode}.")

    def _is_heard(self) -> bool:
        """Outputs are lost until the subscription to them has reached the kernel."""
        self._client.kernel_info()
        with suppress(Empty):
            return bool(self._client.get_iopub_msg(timeout=0.1))
        return False

    def execute(self, code: str, timeout: float) -> Json:
        request = self._client.execute(code, allow_stdin=False, stop_on_error=False)
        outputs, deadline = Outputs(), time.monotonic() + timeout
        replied, ended = False, None
        while not ended:
            try:
                message = self._client.get_iopub_msg(timeout=0.5 if replied else 0.1)
            except Empty:
                if replied:  # a flood of output can push out the message that marks its end
                    break
                replied = self._has_replied(request)
                ended = None if self._kernel.poll() is None else "died"
            else:
                outputs.add(message["msg_type"], message["content"])
                idle = message["content"].get("execution_state") == "idle"
                if idle and message["parent_header"].get("msg_id") == request:
                    break
            if time.monotonic() > deadline:
                ended = "timeout"
        return {"outputs": outputs.finish(), "ended": ended}

    def _has_replied(self, request: str) -> bool:
        while self._client.shell_channel.msg_ready():
            if self._client.get_shell_msg()["parent_header"].get("msg_id") == request:
                return True
        return False


_QUIET = {"PYDEVD_DISABLE_FILE_VALIDATION": "1"}  # else a debugger's warning opens the first cell
_OPTIONS = [
    "--HistoryManager.enabled=False",
    "--InteractiveShell.cache_size=0",
    "--InteractiveShell.xmode=Plain",
]


def main(temp: str) -> None:
    with suppress(OSError):  # if Linux runs out of memory, it ends these processes first
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.chdir(tempfile.mkdtemp(prefix="kernel-", dir=temp))
    host = Host()
    for line in sys.stdin.buffer:
        reply = json.dumps(host.execute(**json.loads(line)), ensure_ascii=False)
        content = reply.encode(errors="replace")
        sys.stdout.buffer.write(len(content).to_bytes(4) + content)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
