"""On a worker: what the instances of one project share there, so that it travels once."""

import os
import pickle
import shutil
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import Refused
from ...core.text import headline
from ...store.files import write_whole
from .. import disk
from ..folder import Folder
from ..versions.git import Git, has_git
from ..versions.snapshot import Snapshot
from ..versions.stores import Stores
from .messages import Input, Needs, Order
from .mirror import moved
from .parcels import Delivery

# The files arrive as they are on the user's disk, and must stay so.
_VERBATIM = b"* -text -filter -ident -working-tree-encoding\n"


class Depot:
    """A repository that stands in for the user's, with a commit for each snapshot."""

    def __init__(self, path: Path, prefix: str) -> None:
        self.path = path
        self.top, self.data = path / "project", path / "data"
        self.stores = Stores(self.top / prefix, path / "home")
        self.folder = Folder(self.stores.root, self.stores.home)
        self._versions: dict[str, str] = {}  # our commit for each of the kernel's trees
        self._lock = threading.Lock()

    def needs(self, order: Order) -> Needs:
        if not has_git():
            raise Refused("It has no git. Install git on the workers.")
        _check_inputs(order)
        names = {Path(datum.file).name for datum in order.data}
        missing = (name for name in sorted(names) if not (self.data / name).exists())
        return Needs(tuple(self._versions), tuple(missing))

    def add_tree(self, tree: str, since: str | None, delivery: Delivery) -> None:
        """`delivery` holds how the tree differs from one that came earlier."""
        with self._lock:
            if not self._versions:
                self.stores.root.mkdir(parents=True, exist_ok=True)
                Git(self.top)("init", "--template=")
                write_whole(self.top / ".git/info/attributes", _VERBATIM)
            store = self.stores.git
            edits = store.hash(delivery.folder, [*delivery.removed, *delivery.written], None)
            earlier = self._versions[since] if since else None
            version = store.objects.derive(earlier, edits, "The project at the start")
            store.git("reset", "--hard", version)  # the sandbox finds the secrets to hide here
            self._versions[tree] = version

    def add_data(self, order: Order, delivery: Delivery) -> None:
        """Each file opens with the folders that its classes may come from. Ours join them."""
        self.data.mkdir(exist_ok=True)
        for name in delivery.written:
            draft = delivery.folder / disk.TEMPORARY
            with (delivery.folder / name).open("rb") as sent, draft.open("wb") as kept:
                folders = pickle.load(sent)
                ours = [moved(folder, {order.top: str(self.top)}) for folder in folders]
                pickle.dump([*folders, *ours], kept)
                shutil.copyfileobj(sent, kept)
            draft.replace(self.data / name)

    def snapshot(self, order: Order) -> Snapshot:
        places = {input.path: place for input in order.inputs if (place := _find(order, input))}
        with self._lock:
            for path, place in places.items():
                self._link(path, place)
        version = self._versions[order.tree]
        return Snapshot(version, time.time_ns(), tuple(places), order.named, order.copy)

    def _link(self, path: str, place: str) -> None:
        if any((self.top / folder).is_symlink() for folder in disk.parents(path)):
            return  # it lies in another input
        if not (self.top / path).is_symlink():
            disk.erase(self.top / path)
        disk.write(self.top, path, disk.File(disk.LINK, os.fsencode(place)))


def _find(order: Order, input: Input) -> str | None:
    """An empty folder does not count for a full one: it is a disk that was not mounted."""
    places = (os.path.join(order.top, input.path), input.real)
    found = (p for p in places if (is_filled(p) if input.filled else os.path.exists(p)))
    return next(found, None)


def is_filled(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False


def _check_inputs(order: Order) -> None:
    missing: Sequence[str] = [
        os.path.relpath(input.path, order.prefix or ".")
        for input in order.inputs
        if input.needed and not _find(order, input)
    ]
    if missing:
        raise Refused(
            f"Linked data does not exist there: {headline(', '.join(missing), 500)}. Ignored and "
            f"very large files do not travel. Put them in {Path(order.top, order.prefix)} on the "
            f"workers or, if commands do not need them, set cluster_without={missing[:20]!r}."
        )
