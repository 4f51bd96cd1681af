"""One of two copies of a workspace: what changed in it since they last agreed."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from .. import disk
from ..access.paths import below
from ..checkouts.managed import Managed
from ..litter import is_environment, is_litter
from ..versions.plain_store import CLOCK_GRAIN
from .parcels import Delivery, Parcel, pack

Stamp = tuple[int, int, int, int]  # the time of the last change, then what else tells of one


def moved(path: str, places: Mapping[str, str]) -> str:
    """The path as the other side knows it. `places` has its name for each of our folders."""
    for ours, theirs in places.items():
        if below(path, ours):
            return theirs + path.removeprefix(ours)
    return path


class Mirror:
    """Litter and installed packages stay on the side that made them. Every method blocks."""

    def __init__(self, managed: Managed, places: Mapping[str, str]) -> None:
        self._managed, self._places = managed, places
        self._top = managed.files
        self._delivery: Delivery | None = None
        self._agreed: dict[str, Stamp] = {}
        self._agreed = dict(self._stamps())
        self._outwait(self._agreed.values())
        self.owed: set[str] = set()  # to send, changed or not

    def owe(self, real: str) -> None:
        """Send a file next time, even if it is of a kind that does not travel."""
        self.owed.add(os.path.relpath(real, self._top))

    def changes(self) -> Iterator[Parcel]:
        now, owed = dict(self._stamps()), set(self.owed)
        changed = {path for path, _ in now.items() ^ self._agreed.items()}
        self._outwait(now[path] for path in changed & now.keys())
        paths = sorted(changed | owed)
        for parcel in pack(self._top, paths, lambda target: moved(target, self._places)):
            if parcel.last:
                self._agreed = now
                self.owed -= owed
            yield parcel

    def take(self, parcel: Parcel) -> None:
        if not (parcel.pieces or self._delivery):
            return
        delivery = self._delivery or Delivery(self._managed.folder / "delivery")
        self._delivery = None if parcel.last else delivery
        delivery.add(parcel)
        if parcel.last:
            delivery.land(self._top, self._managed.note.snapshot.inputs)
            for path in delivery.removed:
                self._agreed.pop(path, None)
            paths = (path for path in delivery.written if self._travels(path))
            landed = {path: _stamp(os.lstat(self._top / path)) for path in paths}
            self._agreed |= landed
            self._outwait(landed.values())

    def _stamps(self) -> Iterator[tuple[str, Stamp]]:
        closed = []

        def enter(folder: str) -> bool:
            if os.access(f"{self._top}/{folder}", os.R_OK | os.X_OK):
                return self._enters(folder)
            closed.append(folder)
            return False

        for path, entry in disk.walk(self._top, enter=enter):
            with suppress(FileNotFoundError):
                found = entry.stat(follow_symlinks=False)
                if disk.is_file(found) and (path in self._agreed or not is_litter(path)):
                    yield path, _stamp(found)
        if closed:  # what cannot be seen has not been deleted
            yield from (item for item in self._agreed.items() if disk.within(item[0], closed))

    def _enters(self, folder: str) -> bool:
        if is_litter(folder):
            return False
        objects, base = self._managed.store.objects, self._managed.base
        return bool(objects.find(base, folder)) or not is_environment(self._top / folder)

    def _travels(self, path: str) -> bool:
        return not is_litter(path) and all(map(self._enters, disk.parents(path)))

    def _outwait(self, stamps: Iterable[Stamp]) -> None:
        """Let the file system's clock tick, or a change in this same tick would go unseen."""
        if newest := max(stamps, default=None):
            probe, deadline = self._managed.folder / "clock", time.monotonic_ns() + CLOCK_GRAIN
            while _touched(probe) <= newest[0] and time.monotonic_ns() < deadline:
                time.sleep(0.001)


def _stamp(found: os.stat_result) -> Stamp:
    return found.st_ctime_ns, found.st_size, found.st_mode, found.st_ino


def _touched(file: Path) -> int:
    file.touch()
    return file.stat().st_ctime_ns
