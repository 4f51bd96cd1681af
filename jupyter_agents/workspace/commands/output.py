"""A command's output, in bounded memory and on bounded disk."""

import asyncio
import time
from pathlib import Path

HEAD, TAIL = 10_000, 20_000  # bytes that the model sees
MOST = 50 * 2**20  # a command that prints more is stopped
FILES_KEPT = 10


class Output:
    def __init__(self, folder: Path) -> None:
        self._file = folder / f"{time.time_ns()}.txt"
        self._head = self._tail = b""
        self._size = 0

    async def read(self, stream: asyncio.StreamReader) -> bool:
        """Read to the end of the stream and return True, or to the limit and return False."""
        while chunk := await stream.read(2**20):
            was_short = self._size <= HEAD + TAIL
            unsaved = self._head + self._tail + chunk if was_short else chunk
            room = HEAD - len(self._head)
            self._head += chunk[:room]
            self._tail = (self._tail + chunk[room:])[-TAIL:]
            self._size += len(chunk)
            if self._size > HEAD + TAIL:
                await asyncio.to_thread(self._save, unsaved, first=was_short)
            if self._size > MOST:
                return False
        return True

    def _save(self, content: bytes, *, first: bool) -> None:
        if first:
            self._file.parent.mkdir(exist_ok=True)
            for old in sorted(self._file.parent.iterdir(), reverse=True)[FILES_KEPT - 1 :]:
                old.unlink(missing_ok=True)
        with self._file.open("ab") as file:
            file.write(content)

    def text(self) -> str:
        cut = self._size - HEAD - TAIL
        gap = f"\n[… {cut:,} bytes cut. The whole output is in {self._file}]\n" if cut > 0 else ""
        text = (self._head + gap.encode(errors="replace") + self._tail).decode(errors="replace")
        if self._size > MOST:
            text += f"\n[Stopped after {MOST >> 20} MB of output. Make it print less.]"
        return text
