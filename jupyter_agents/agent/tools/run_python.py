"""Running code in the instance's own kernel."""

import re

from msgspec import Struct

from ...core.requests import Action
from ...core.text import Json, clip
from ..tool import Call, Result, tool

MAX_SECONDS = 3600
TEXT_LIMIT = 20_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Arguments(Struct):
    code: str
    timeout: float = 120


@tool(Arguments)
async def run_python(arguments: Arguments, call: Call) -> Result:
    """Run a cell in your own Jupyter kernel, in the workspace. Variables persist, and any data in
    your brief is loaded. You see what it prints, its last value and its figures. After `timeout`
    seconds the kernel restarts."""
    why = call.workspace.unsandboxed
    await call.permit(
        Action(
            "run_python", "python", arguments.code, ("unsandboxed",) if why else (), "", why or ""
        )
    )
    timeout = min(max(arguments.timeout, 1), MAX_SECONDS)
    outputs = await call.workspace.python(arguments.code, timeout=timeout)
    text = clip("".join(map(_text, outputs)).rstrip(), TEXT_LIMIT, "Print less at a time.")
    text = text or "(no output)"
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": kind, "data": content}}
        for output in outputs
        for kind, content in output.get("data", {}).items()
        if kind in ("image/png", "image/jpeg")
    ]
    return Result(
        [{"type": "text", "text": text}, *images] if images else text,
        {"code": arguments.code, "outputs": outputs},
        is_error=any(output["output_type"] == "error" for output in outputs),
    )


def _text(output: Json) -> str:
    if output["output_type"] == "stream":
        text = output["text"]
    elif output["output_type"] == "error":
        text = "\n".join(output["traceback"]) + "\n"
    else:
        text = (output["data"].get("text/markdown") or output["data"].get("text/plain", "")) + "\n"
    return _COLOUR.sub("", text)
