"""Finding the `path:line` citations in a report, and checking them against the files."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..core import ipynb
from ..core.errors import ToolError
from ..core.state import Event
from ..core.text import Json, clip, encodable
from ..workspace.base import Location, Selection, Workspace

MAX_CITATIONS = 2_000
MAX_LINES = 20  # of one citation's text
MAX_SEARCHES = 50  # for files cited without their folder

_HINT = re.compile(r":L?\d|#L\d")
_PATH = r"[\w./@+~-]"
_CITATION = re.compile(
    rf"""(?<!\w) \w{{2,10}}://\S+
       | (?: `(?P<quoted>[^\s`:][^\n`:]{{0,300}}+) (?=:[-\u2013\d]+` | `:\d)  # may hold spaces
           | (?<!{_PATH}) (?P<bare>{_PATH}{{1,300}}+) )
         `? (?::L?|\#L) (?P<line>\d{{1,9}}) (?:[-\u2013]L?(?P<end>\d{{1,9}}))? (?!\d|\.\d)""",
    re.VERBOSE,
)
# Without a folder or one of these endings, `a.b:3` is more likely a host or a figure than a file.
_FILE_LIKE = re.compile(
    r"/[^/]*\.[a-z]\w*$|\.(py[ix]?|ipynb|[rq]?md|rst|txt|[ct]sv|jsonl?|ya?ml|toml|ini|cfg|lock|log"
    r"|[jt]sx?|html|s?css|xml|sql|sh|r|jl|[ch](pp)?|cc|cs|go|rs|java|kt|scala|rb|php|swift|tex)$",
    re.IGNORECASE,
)


class Citation(NamedTuple):
    path: str
    line: int
    end: int


def find(report: str) -> list[Citation]:
    """What reads like a citation, each once, in order."""
    found = (
        Citation(path, int(match["line"]), int(match["end"] or match["line"]))
        for match in _CITATION.finditer(report)
        if (path := match["quoted"] or match["bare"]) and any(c.isalpha() for c in path)
    )
    return list(dict.fromkeys(found))[:MAX_CITATIONS]


async def check(
    report: str,
    workspace: Workspace,
    *,
    may_read: Callable[[str], bool] = lambda path: True,
    results: Callable[[], Sequence[Event]] = tuple,
) -> list[Json]:
    """A row for each citation. `results` gives the instance's tool results, to see what it saw."""
    if not _HINT.search(report):
        return []
    cited = await asyncio.to_thread(find, report)
    by_path: dict[str, list[Citation]] = {}
    for citation in cited:
        by_path.setdefault(citation.path, []).append(citation)
    reads = [e.data for e in results() if "sha256" in e.data.get("display", ())] if cited else []
    finder, rows = _Finder(workspace, may_read), {}
    for written, citations in by_path.items():
        path, location, content = await finder.find(written)
        seen = [read for read in reads if location and read["display"]["path"] == path]
        if content is None and not seen and not _FILE_LIKE.search(path):
            continue
        hidden = location is None or location.secret or not may_read(path)
        moving = workspace.work.isolation == "in_place"
        texts = await asyncio.to_thread(list, _texts(path, citations, content, seen, moving))
        for citation, text in zip(citations, texts, strict=True):
            place = {"path": encodable(path), "line": citation.line, "end_line": citation.end}
            rows[citation] = place | {"valid": text is not None, "text": None if hidden else text}
    return [rows[citation] for citation in cited if citation in rows]


class _Finder:
    def __init__(self, workspace: Workspace, may_read: Callable[[str], bool]) -> None:
        self._workspace, self._may_read, self._searches = workspace, may_read, 0

    async def find(self, written: str) -> tuple[str, Location | None, bytes | None]:
        """The file that is meant: as written, as the last word of a phrase, or by its ending."""
        found = await self._open(written)
        last = re.search(f"{_PATH}+$", written)
        if found[2] is None and last and last[0] != written:
            found = await self._open(last[0])
        path, location, content = found
        if location and content is None and _FILE_LIKE.search(path) and path[0] != "/":
            return await self._by_ending(path) or found
        return found

    async def _open(self, path: str) -> tuple[str, Location | None, bytes | None]:
        try:
            location = await self._workspace.locate(path)
            if not location.outside:
                return location.path, location, await self._workspace.read(location)
        except (ToolError, OSError):
            pass
        return path, None, None

    async def _by_ending(self, path: str) -> tuple[str, Location | None, bytes | None] | None:
        self._searches += 1
        if self._searches > MAX_SEARCHES or not re.fullmatch(f"{_PATH}+", path):
            return None
        root = await self._workspace.locate(".")
        found = await self._workspace.list_files(Selection(root, f"**/{path}", self._may_read), 2)
        return await self._open(found.lines[0]) if len(found.lines) == 1 else None


def _texts(
    path: str, citations: list[Citation], content: bytes | None, seen: list[Json], moving: bool
) -> Iterator[str | None]:
    """The lines of each citation, or None if there never were such lines."""
    digest = hashlib.sha256(content).hexdigest() if seen and content is not None else None
    # The user has edited their file since the instance last read it.
    outdated = moving and seen and seen[-1]["display"]["sha256"] != digest
    notebook = ipynb.parse(content) if content and ipynb.is_notebook(path) else None
    last = max(citation.end for citation in citations)
    lines = content.removesuffix(b"\n").split(b"\n", last) if content and not outdated else []
    for _, line, end in citations:
        if notebook and line <= end < len(notebook["cells"]):
            yield encodable(clip(ipynb.source(notebook["cells"][line]), 2_000))
        elif 1 <= line <= end <= len(lines):
            text = b"\n".join(lines[line - 1 : min(end, line - 1 + MAX_LINES)])[:8_000]
            yield clip(text.decode("utf-8-sig", "replace").replace("\r", ""), 2_000)
        else:
            yield _as_read(line, end, seen)


def _as_read(line: int, end: int, seen: list[Json]) -> str | None:
    """The lines as `read_file` showed them, before the file changed."""
    fitting = [read for read in seen if 1 <= line <= end <= read["display"]["lines"]]
    for read in reversed(fitting):
        page = dict(re.findall(r"^(\d+)\t(.*)$", str(read["content"]), re.MULTILINE))
        numbers = map(str, range(line, min(end + 1, line + MAX_LINES)))
        if shown := [page[number] for number in numbers if number in page]:
            return clip("\n".join(shown), 2_000)
    return "" if fitting else None
