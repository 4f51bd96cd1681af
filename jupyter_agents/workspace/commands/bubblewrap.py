"""The sandbox on Linux."""

import os
from contextlib import suppress
from glob import glob
from pathlib import Path

from .view import View

# Without --cap-drop, root could unmount whatever hides a file.
BASE = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
TEMP = Path("/tmp")


def arguments(view: View, *, network: bool) -> list[str]:
    words: list[object] = [*BASE, *(["--share-net"] if network else [])]
    for gpu in (*glob("/dev/nvidia*"), "/dev/dri", "/dev/kfd"):
        words += ["--dev-bind-try", gpu, gpu]
    changes = view.changes()
    links = {link: to for link, to in view.links.items() if view.around(link) == "hidden"}
    emptied = []
    for path, access in changes:
        if path == TEMP:
            words += _private_temp(view.temp, [path for path, _ in changes], links)
        elif access != "hidden":
            words += ["--bind" if access == "write" else "--ro-bind-try", path, path]
        elif path.is_dir():
            words += ["--tmpfs", path]
            emptied.append(path)
        else:
            words += ["--ro-bind", os.devnull, path]
    for link, to in links.items():
        if link.parent != TEMP:
            words += ["--symlink", to, link]
    for path, copy in view.copies.items():
        if view.around(path) != "hidden":
            words += ["--ro-bind", copy, path]
    for path in emptied:
        words += ["--remount-ro", path]
    return [*map(str, words), "--chdir", str(view.folder), "--"]


def _private_temp(temp: Path, mounts: list[Path], links: dict[Path, str]) -> list[object]:
    """Mount `temp` as /tmp, with room for what is shown from under the real one.

    That room is a fresh file system each time: bubblewrap must not make its mount points by way
    of links that an earlier command left.
    """
    words: list[object] = ["--bind", temp, TEMP]
    for name in sorted({path.parts[2] for path in (*mounts, *links) if TEMP in path.parents}):
        if (temp / name).is_symlink() and os.readlink(temp / name) != links.get(TEMP / name):
            (temp / name).unlink(missing_ok=True)
        if TEMP / name in links:
            with suppress(FileExistsError):
                (temp / name).symlink_to(links[TEMP / name])
        elif (TEMP / name).is_dir():
            words += ["--tmpfs", TEMP / name]
    return words
