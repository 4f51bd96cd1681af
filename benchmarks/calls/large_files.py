"""Single files of about a megabyte for each unit of size, with lines of `x += N` to change."""

import json
import random
from collections.abc import Callable
from typing import Any


def _text(chance: random.Random, size: int) -> str:
    """Like code, it repeats many of its lines."""
    blocks = (
        f"def f{n}(x):\n    x += {chance.randrange(9999)}\n    return x\n\n"
        for n in range(25_000 * size)
    )
    return "".join(blocks)


def _csv(chance: random.Random, size: int) -> str:
    regions = ("north", "south", "east", "west")
    return "".join(
        f"{n},{chance.choice(regions)},{chance.random():.6f},x += {chance.randrange(9999)}\n"
        for n in range(32_000 * size)
    )


def _notebook(chance: random.Random, size: int) -> str:
    """Its cells have no ids, as in notebooks that older front ends saved."""

    def cell() -> dict[str, Any]:
        image = {"image/png": chance.randbytes(2000).hex()}
        return {
            "cell_type": "code",
            "execution_count": None,
            "metadata": {},
            "outputs": [{"output_type": "display_data", "data": image, "metadata": {}}],
            "source": [f"x += {chance.randrange(9999)}\n" for _ in range(5)],
        }

    cells = [cell() for _ in range(220 * size)]
    return json.dumps(
        {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1
    )


_LARGE: dict[str, tuple[str, Callable[[random.Random, int], str]]] = {
    "text": ("py", _text),
    "csv": ("csv", _csv),
    "notebook": ("ipynb", _notebook),
}


def large_file(kind: str, size: int) -> tuple[str, str]:
    """Its path and its text, which has the word FIRST near the top."""
    suffix, make = _LARGE[kind]
    return f"large/file.{suffix}", make(random.Random(0), size).replace("x += ", "x += FIRST + ", 1)
