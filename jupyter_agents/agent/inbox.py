"""Messages on their way to an agent. They pass through the record, so none is lost or doubled."""

from ..core.state import Event
from ..store.record import Record


def post(record: Record, id: str, text: str, source: str, **details: object) -> None:
    record.append(id, "inbox", {"text": text, "source": source, **details})


class Inbox:
    def __init__(self, record: Record, id: str) -> None:
        self._record, self._id = record, id
        delivered = record.events([id], kinds=["message"])
        self._cursor = max((event.data.get("inbox", 0) for event in delivered), default=0)

    def unread(self) -> list[Event]:
        return self._record.events([self._id], after=self._cursor, kinds=["inbox"])

    def deliver(self) -> list[Event]:
        """Log each unread message as delivered, and return them."""
        reached = self._record.rev
        letters = self.unread()
        for letter in letters:
            self._record.append(self._id, "message", letter.data | {"inbox": letter.seq})
        self._cursor = max([reached, *(letter.seq for letter in letters)])
        return letters
