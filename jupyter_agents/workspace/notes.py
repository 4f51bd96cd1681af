"""Small JSON files that tell any process where things stand."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from ..store.files import write_whole

T = TypeVar("T")


# The standard library's json, since only it carries file names that are not UTF-8.
def save(path: Path, value: object) -> None:
    write_whole(path, json.dumps(value, default=_fields).encode())


def load(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except FileNotFoundError:
        return None


def _fields(value: msgspec.Struct | set[str]) -> object:
    return sorted(value) if isinstance(value, set) else msgspec.structs.asdict(value)
