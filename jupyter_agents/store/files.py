"""Writing one of our own files, whole or not at all."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}")
    draft.write_bytes(content)
    draft.replace(path)
