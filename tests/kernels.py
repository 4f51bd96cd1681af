"""A real kernel with the project open."""

import os
import signal
import sys
from contextlib import contextmanager

from jupyter_client.manager import KernelManager


class Kernel:
    def __init__(self, manager):
        self.manager = manager
        self.client = manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(120)

    def run(self, code, typed=None):
        """What the cell printed or returned. With `typed`, it may call input()."""
        said = []

        def note(message):
            content = {} if message["msg_type"] == "update_display_data" else message["content"]
            said.append(content.get("text") or content.get("data", {}).get("text/plain", ""))

        def answer(message):
            said.append(message["content"]["prompt"])
            self.client.input(typed.pop(0))

        reply = self.client.execute_interactive(
            code, output_hook=note, stdin_hook=answer, allow_stdin=typed is not None, timeout=120
        )["content"]
        assert reply["status"] == "ok", "\n".join(reply["traceback"]) or reply
        return "".join(said).strip()

    def kill(self):
        """As the out-of-memory killer does: the kernel alone, and not its children."""
        os.kill(self.manager.provisioner.pid, signal.SIGKILL)
        self.manager.provisioner.process.wait()


@contextmanager
def kernel_in(folder, settings, env=None):
    manager = KernelManager()
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(cwd=folder, env=os.environ | (env or {}))
    kernel = Kernel(manager)
    try:
        kernel.run(f"import jupyter_agents as ja\np = ja.Project(**{settings!r})")
        yield kernel
    finally:
        kernel.client.stop_channels()
        manager.shutdown_kernel(now=True)
