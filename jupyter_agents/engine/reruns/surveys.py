"""Keeping surveys in the record, most of them as small changes to an earlier one."""

import msgspec

from ...store.record import Record
from ...workspace.survey import Stamp, Unknowable


class _Stored(msgspec.Struct):
    stamps: dict[str, Stamp | None]  # None for a file that the base has and this has not
    base: str | None = None


class Shelf:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._base: str | None = None
        self._whole: dict[str, Stamp] = {}

    def store(self, stamps: dict[str, Stamp]) -> str:
        whole = self._whole
        changed = {p: stamps.get(p) for p in whole.keys() | stamps if whole.get(p) != stamps.get(p)}
        if self._base and len(changed) <= len(stamps) // 4 and _exists(self._record, self._base):
            return self._share(_Stored(dict(sorted(changed.items())), self._base))
        self._base, self._whole = self._share(_Stored({**stamps})), stamps
        return self._base

    def _share(self, survey: _Stored) -> str:
        return self._record.share(msgspec.to_builtins(survey))


def load(record: Record, name: str) -> dict[str, Stamp]:
    if not _exists(record, name):
        raise Unknowable
    stored = msgspec.convert(record.shared(name), _Stored)
    stamps = {**(load(record, stored.base) if stored.base else {}), **stored.stamps}
    return {path: stamp for path, stamp in stamps.items() if stamp}


def sweep(record: Record) -> None:
    """Remove those that no agent in the record started from."""
    record.query(
        "WITH used AS (SELECT json_extract(data, '$.survey') AS name FROM events "
        "              WHERE kind = 'inputs' AND name IS NOT NULL), "
        "bases AS (SELECT json_extract(data, '$.base') AS name FROM shared "
        "          WHERE digest IN used AND name IS NOT NULL) "
        "DELETE FROM shared WHERE data LIKE '{\"stamps\":%' "
        "AND digest NOT IN used AND digest NOT IN bases"
    )


def _exists(record: Record, name: str) -> bool:
    return bool(record.query("SELECT 1 FROM shared WHERE digest = ?", [name]))
