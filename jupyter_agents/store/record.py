"""The log of events, and each agent's state as of its latest one."""

import hashlib
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec

from ..core.brief import Brief
from ..core.requests import Answer, Ask
from ..core.state import Event, State
from ..core.status import ACTIVE, Status, is_busy
from ..core.text import Json
from .database import AMONG, Database, encode

_FIELDS = State.__struct_fields__
_AS_JSON = ("work", "merges", "details")
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM instances"


def _column(name: str, value: Any) -> Any:
    return encode(value) if name in _AS_JSON and value is not None else value


def _state(row: Sequence[Any]) -> State:
    fields = dict(zip(_FIELDS, row, strict=True))
    for name in _AS_JSON:
        fields[name] = fields[name] and msgspec.json.decode(fields[name])
    return msgspec.convert(fields, State, strict=False)


class Record(Database):
    def create(self, state: State, brief: Brief) -> None:
        with self.transaction():
            state = msgspec.structs.replace(state, rev=self._log(state.id, "created", brief))
            self.query(
                f"INSERT INTO instances ({', '.join(_FIELDS)}) "
                f"VALUES ({', '.join('?' * len(_FIELDS))})",
                [_column(name, getattr(state, name)) for name in _FIELDS],
            )

    def append(self, id: str, kind: str, data: Any = None, /, **changes: Any) -> int:
        """Log an event and the changes that it makes to the state; return its `seq`.

        `details` is merged into the old details, where a value of None removes its key.
        """
        with self.transaction():
            if "details" in changes:
                details = self.state(id).details | changes["details"]
                changes["details"] = {k: v for k, v in details.items() if v is not None}
            seq = changes["rev"] = self._log(id, kind, data or {})
            self.query(
                f"UPDATE instances SET {' = ?, '.join(changes)} = ? WHERE id = ?",
                [*(_column(name, value) for name, value in changes.items()), id],
            )
        return seq

    def _log(self, id: str, kind: str, data: Any) -> int:
        insert = "INSERT INTO events (id, time, kind, data) VALUES (?, ?, ?, ?)"
        self.query(insert, (id, time.time(), kind, encode(data)))
        seq: int = self.query("SELECT last_insert_rowid()")[0][0]
        return seq

    def delete(self, ids: Collection[str]) -> None:
        with self.transaction():
            for table, column in (("events", "id"), ("requests", "instance"), ("instances", "id")):
                self.query(f"DELETE FROM {table} WHERE {column} {AMONG}", [encode(list(ids))])

    @property
    def rev(self) -> int:
        """The `seq` of the newest event."""
        return self.query("SELECT max(seq) FROM events")[0][0] or 0

    def latest(self, ids: Iterable[str]) -> int:
        """The `seq` of the newest event of these agents."""
        return int(max(self.column("rev", id=ids).values(), default=0))

    def state(self, id: str) -> State:
        return self.states([id])[0]

    def states(self, ids: Sequence[str]) -> list[State]:
        """In the order given."""
        found = {state.id: state for state in self.select(id=ids)}
        if gone := [id for id in ids if id not in found]:
            raise KeyError(f"Instance {gone[0]} is not in the record; it may have been deleted.")
        return [found[id] for id in ids]

    def select(self, *, since: int = 0, **equal: str | Iterable[str] | None) -> list[State]:
        """States changed after `since`, whose columns hold the given values; oldest first."""
        where, values = _matching(since, equal)
        return [_state(row) for row in self.query(f"{_SELECT} {where}", values)]

    def column(
        self, name: str, /, *, since: int = 0, **equal: str | Iterable[str] | None
    ) -> dict[str, Any]:
        """One plain column by id: much quicker than whole states."""
        where, values = _matching(since, equal)
        return dict(self.query(f"SELECT id, {name} FROM instances {where}", values))

    def ids(self, **equal: str | Iterable[str] | None) -> list[str]:
        """Of the agents whose columns hold the given values; oldest first."""
        where, values = _matching(0, equal)
        return [id for (id,) in self.query(f"SELECT id FROM instances {where}", values)]

    def busy(self, *, since: int = 0, **equal: str | Iterable[str] | None) -> dict[str, str]:
        """The owner, by id, of each matching agent that `State.busy` holds for."""
        where, values = _matching(since, equal | {"status": [*ACTIVE, Status.PLANNED]})
        rows = self.query(f"SELECT id, owner, kind, status FROM instances {where}", values)
        return {id: owner for id, owner, kind, status in rows if is_busy(kind, status)}

    def cost(self, ids: Sequence[str]) -> float | None:
        """Of these and their instances; None if any model's price is unknown."""
        total = "SELECT iif(count(*) = count(cost), total(cost), NULL) FROM instances"
        among = encode(list(ids))
        found = self.query(f"{total} WHERE id {AMONG} OR parent {AMONG}", [among, among])
        cost: float | None = found[0][0]
        return cost

    def owners(self) -> list[str]:
        """The engines that have busy agents."""
        active = f"SELECT owner FROM instances WHERE status {AMONG}"
        planned = "SELECT owner FROM instances WHERE status = 'planned' AND kind = 'instance'"
        return [row[0] for row in self.query(f"{active} UNION {planned}", [encode(list(ACTIVE))])]

    def events(
        self, ids: Sequence[str], *, after: int = 0, kinds: Sequence[str] | None = None
    ) -> list[Event]:
        rows = self.query(
            f"SELECT seq, id, time, kind, data FROM events WHERE id {AMONG} AND seq > ? "
            f"AND (? OR kind {AMONG}) ORDER BY seq",
            (encode(ids), after, kinds is None, encode(kinds or [])),
        )
        decode = msgspec.json.decode
        return [Event(seq, id, at, kind, decode(data)) for seq, id, at, kind, data in rows]

    def brief(self, id: str) -> Brief:
        first = "SELECT data FROM events WHERE id = ? ORDER BY seq LIMIT 1"
        return msgspec.json.decode(self.query(first, [id])[0][0], type=Brief)

    def share(self, data: Json) -> str:
        """Store what many events have in common once, and return its name."""
        text = encode(data)
        digest = hashlib.sha256(text.encode()).hexdigest()[:32]
        self.query("INSERT OR IGNORE INTO shared VALUES (?, ?)", (digest, text))
        return digest

    def shared(self, digest: str) -> Json:
        rows = self.query("SELECT data FROM shared WHERE digest = ?", [digest])
        return msgspec.json.decode(rows[0][0], type=Json)

    def preference(self, name: str, default: Any = None) -> Any:
        rows = self.query("SELECT data FROM preferences WHERE name = ?", [name])
        return msgspec.json.decode(rows[0][0]) if rows else default

    def prefer(self, name: str, value: Any) -> None:
        self.query("INSERT OR REPLACE INTO preferences VALUES (?, ?)", (name, encode(value)))

    def open_request(self, ask: Ask) -> None:
        with self.transaction():
            row = (ask.id, ask.instance, encode(ask))
            self.query("INSERT INTO requests VALUES (?, ?, ?, NULL)", row)
            self.append(ask.instance, "request", {"request": ask})

    def answer_request(self, id: str, answer: Answer) -> bool:
        """False if it is no longer open: the first answer wins."""
        with self.transaction():
            ask = self.request(id)
            if ask is None or ask.answer:
                return False
            self.query("UPDATE requests SET answer = ? WHERE id = ?", (encode(answer), id))
            details = {"request": id, "summary": ask.summary, **msgspec.structs.asdict(answer)}
            self.append(ask.instance, "answer", details)
        return True

    def withdraw_requests(self, instance: str) -> None:
        self.query("DELETE FROM requests WHERE instance = ? AND answer IS NULL", [instance])

    def request(self, id: str) -> Ask | None:
        for ask, answer in self.query("SELECT ask, answer FROM requests WHERE id = ?", [id]):
            given = answer and msgspec.json.decode(answer, type=Answer)
            return msgspec.structs.replace(msgspec.json.decode(ask, type=Ask), answer=given)
        return None

    def askers(self) -> list[str]:
        return [row[0] for row in self.query("SELECT instance FROM requests WHERE answer IS NULL")]

    def requests(self) -> list[Ask]:
        """The open ones, oldest first."""
        rows = self.query("SELECT ask FROM requests WHERE answer IS NULL")
        asks = (msgspec.json.decode(ask, type=Ask) for (ask,) in rows)
        return sorted(asks, key=lambda ask: ask.time)


def _matching(since: int, equal: dict[str, str | Iterable[str] | None]) -> tuple[str, list[Any]]:
    tests: dict[str, Any] = {"rev > ?": since} if since else {}
    for name, value in equal.items():
        if value is None or isinstance(value, str):
            tests[f"{name} IS ?"] = value
        else:
            tests[f"{name} {AMONG}"] = encode(list(value))
    # The + stops SQLite from scanning the whole table to save itself a sort.
    return f"WHERE {' AND '.join(tests) or 1} ORDER BY +number", list(tests.values())
