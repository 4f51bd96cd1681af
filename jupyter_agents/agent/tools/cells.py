"""A notebook as a model sees it: numbered cells, with their outputs summarised."""

from typing import Any

from ...core.ipynb import source
from ...core.text import Json, clip, encodable, uncoloured

_OUTPUT_CHARACTERS = 1_500


def describe(index: int, cell: Json) -> str:
    text = f"[cell {index}: {cell['cell_type']}]\n{source(cell)}"
    if outputs := cell.get("outputs"):
        try:
            summary = "\n".join(_summary(output).rstrip() for output in outputs)
        except (TypeError, AttributeError):
            summary = "(damaged)"
        text += f"\n[output]\n{uncoloured(clip(summary, _OUTPUT_CHARACTERS))}"
    return encodable(text)


def _summary(output: Any) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    data = output.get("data", {})
    text = "".join(output.get("text") or data.get("text/plain", ""))
    rich = ", ".join(kind for kind in data if kind != "text/plain")
    return f"{text}\n({rich} not shown)".lstrip("\n") if rich else text
