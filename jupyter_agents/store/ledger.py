"""What has been spent, and what requests in flight may still spend, across all kernels."""

import time
from typing import Literal, NamedTuple

from .database import Database

# Dollars by batch, dollars by day, and the tokens of unpriced models by batch.
Kind = Literal["spend_limit", "daily_limit", "token_limit"]


class Account(NamedTuple):
    kind: Kind
    limit: float | None
    spent: float
    held: float


class Ledger:
    """Call it inside one of the record's transactions."""

    def __init__(self, database: Database) -> None:
        self._query = database.query

    def set_limit(self, kind: Kind, batch: str, given: float | None) -> None:
        """A raise stands only as long as the limit that was given stays the same."""
        self._query(
            "INSERT INTO accounts (kind, name, given_limit) VALUES (?1, ?2, ?3) "
            "ON CONFLICT (kind, name) "
            "DO UPDATE SET given_limit = ?3, raised_limit = NULL WHERE given_limit IS NOT ?3",
            (kind, _name(kind, batch), given),
        )

    def raise_limit(self, kind: Kind, batch: str, to: float) -> None:
        self._query(
            "UPDATE accounts SET raised_limit = ? WHERE kind = ? AND name = ?",
            (to, kind, _name(kind, batch)),
        )

    def dollars(self, batch: str, daily_limit: float | None) -> list[Account]:
        """The two accounts that a priced request counts against."""
        held = "SELECT total(dollars) FILTER (WHERE batch = ?), total(dollars) FROM holds"
        ((by_batch, by_all),) = self._query(held, [batch])
        spent, given, raised = self._row("spend_limit", batch)
        return [
            Account("spend_limit", given if raised is None else raised, spent, by_batch),
            self._under_setting("daily_limit", batch, daily_limit, by_all),
        ]

    def tokens(self, batch: str, token_limit: float | None) -> list[Account]:
        """The one account that an unpriced request counts against."""
        ((held,),) = self._query("SELECT total(tokens) FROM holds WHERE batch = ?", [batch])
        return [self._under_setting("token_limit", batch, token_limit, held)]

    def hold(self, owner: str, batch: str, dollars: float, tokens: int) -> int:
        insert = "INSERT INTO holds (owner, batch, dollars, tokens) VALUES (?, ?, ?, ?)"
        self._query(insert, (owner, batch, dollars, tokens))
        id: int = self._query("SELECT last_insert_rowid()")[0][0]
        return id

    def settle(self, id: int, batch: str, dollars: float, tokens: int) -> None:
        self._query("DELETE FROM holds WHERE id = ?", [id])
        if dollars:
            self._charge("spend_limit", batch, dollars)
            self._charge("daily_limit", batch, dollars)
        if tokens:
            self._charge("token_limit", batch, tokens)

    def forfeit(self, owner: str) -> None:
        """Charge an owner's holds in full: nobody knows what its requests came to."""
        holds = "SELECT id, batch, dollars, tokens FROM holds WHERE owner = ?"
        for hold in self._query(holds, [owner]):
            self.settle(*hold)

    def _charge(self, kind: Kind, batch: str, amount: float) -> None:
        self._query(
            "INSERT INTO accounts (kind, name, spent) VALUES (?1, ?2, ?3) "
            "ON CONFLICT (kind, name) DO UPDATE SET spent = spent + ?3",
            (kind, _name(kind, batch), amount),
        )

    def _under_setting(self, kind: Kind, batch: str, setting: float | None, held: float) -> Account:
        spent, given, raised = self._row(kind, batch)
        stands = raised is not None and given == setting
        return Account(kind, raised if stands else setting, spent, held)

    def _row(self, kind: Kind, batch: str) -> tuple[float, float | None, float | None]:
        rows = self._query(
            "SELECT spent, given_limit, raised_limit FROM accounts WHERE kind = ? AND name = ?",
            (kind, _name(kind, batch)),
        )
        return rows[0] if rows else (0.0, None, None)


def _name(kind: Kind, batch: str) -> str:
    return time.strftime("%Y-%m-%d") if kind == "daily_limit" else batch
