"""Running code in the instance's own kernel."""

import asyncio
import base64

from msgspec import Struct

from ...core.errors import ToolError
from ...core.requests import Action
from ...core.text import Json, clip, uncoloured
from ..tool import Call, Result, tool
from .images import image_block

MAX_SECONDS = 3600
TEXT_LIMIT = 20_000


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
    images = await asyncio.to_thread(_images, outputs)
    text = clip("".join(map(_text, outputs)).rstrip(), TEXT_LIMIT, "Print less at a time.")
    text = text or "(no output)"
    return Result(
        [{"type": "text", "text": text}, *images] if images else text,
        {"code": arguments.code, "outputs": outputs},
        is_error=any(output["output_type"] == "error" for output in outputs),
    )


def _images(outputs: list[Json]) -> list[Json]:
    """The figures for the model. The outputs keep the same ones, which are sound and small."""
    blocks = []
    for data in (output["data"] for output in outputs if "data" in output):
        if encoded := data.pop("image/png", None) or data.pop("image/jpeg", None):
            try:
                blocks.append(block := image_block(base64.b64decode(encoded)))
                data[block["source"]["media_type"]] = block["source"]["data"]
            except (ToolError, ValueError) as error:
                data["text/plain"] = f"[Image not shown: {error}]"
    return blocks


def _text(output: Json) -> str:
    if output["output_type"] == "stream":
        text = output["text"]
    elif output["output_type"] == "error":
        text = "\n".join(output["traceback"]) + "\n"
    else:
        text = (output["data"].get("text/markdown") or output["data"].get("text/plain", "")) + "\n"
    return uncoloured(text)
