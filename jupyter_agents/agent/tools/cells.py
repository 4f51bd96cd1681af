"""A notebook as a model sees it: numbered cells, with their outputs summarised."""

import json
import re
from typing import Any

from ...core.text import Json, clip, encodable

_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_OUTPUT_CHARACTERS = 1_500


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def parse(content: bytes) -> Json | None:
    """The notebook, or None if these bytes are not one."""
    try:
        notebook: Json = json.loads(content.decode("utf-8-sig"))
        valid = isinstance(notebook["cells"], list) and all(
            isinstance(cell["cell_type"], str) and source(cell) is not None
            for cell in notebook["cells"]
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return notebook if valid else None


def source(cell: Json) -> str:
    return "".join(cell["source"])


def describe(index: int, cell: Json) -> str:
    text = f"[cell {index}: {cell['cell_type']}]\n{source(cell)}"
    if outputs := cell.get("outputs"):
        try:
            summary = "\n".join(_summary(output).rstrip() for output in outputs)
        except (TypeError, AttributeError):
            summary = "(damaged)"
        text += f"\n[output]\n{_COLOURS.sub('', clip(summary, _OUTPUT_CHARACTERS))}"
    return encodable(text)


def _summary(output: Any) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    data = output.get("data", {})
    text = "".join(output.get("text") or data.get("text/plain", ""))
    rich = ", ".join(kind for kind in data if kind != "text/plain")
    return f"{text}\n({rich} not shown)".lstrip("\n") if rich else text
