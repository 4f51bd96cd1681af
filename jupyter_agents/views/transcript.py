"""An agent's events as people read them: no API blocks, and nothing of unbounded size."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.json import decode

from ..core.state import Event
from ..core.text import Json, clip, counted, headline, uncoloured
from ..store.record import Record

TEXT_SHOWN = 20_000
OUTPUT_SHOWN = 6000
FIGURES_SHOWN = 12
_NOTES = ("workspace", "saved", "merged", "undone", "compacted", "note")
_KINDS = ("message", "inbox", "reply", "result", "answer", "check", "teammate", *_NOTES)
_IMAGES = ("image/png", "image/jpeg")


def entries(record: Record, id: str, after: int = 0) -> list[Json]:
    events = record.events([id], after=after, kinds=_KINDS)
    return [{"seq": event.seq, **entry} for event in events for entry in _entries(event)]


def figures(record: Record, id: str) -> list[str]:
    """The latest ones, as data URLs."""
    rows = record.query(
        "SELECT data FROM events WHERE id = ? AND kind = 'result' "
        "AND (instr(data, ?) OR instr(data, ?)) ORDER BY seq DESC LIMIT ?",
        [id, *(f'"{mime}":' for mime in _IMAGES), FIGURES_SHOWN],
    )
    return [url for (data,) in reversed(rows) for url in _images(decode(data))][-FIGURES_SHOWN:]


def team_messages(record: Record, teams: Sequence[str]) -> list[Json]:
    names = record.column("name", team=teams) | record.column("name", parent=teams)
    return [
        {"seq": event.seq, **_teammate(event.data, names)}
        for event in record.events(list(names), kinds=["teammate"])
    ]


def _entries(event: Event) -> Iterator[Json]:
    data = event.data
    match event.kind:
        case "message" | "inbox":
            yield {"kind": event.kind, "source": data.get("source"), "text": _text(data["text"])}
        case "reply":
            yield from filter(None, map(_block, data["content"]))
        case "result":
            yield {
                "kind": "result",
                "call": data["call"],
                "text": _output(data["content"]),
                "failed": data.get("is_error", False),
                "diff": _text((data.get("display") or {}).get("diff", "")),
                "images": _images(data)[:FIGURES_SHOWN],
            }
        case "answer":
            verdict = "Approved" if data["approved"] else "Denied"
            asked = headline(data["summary"].partition("\n")[0], 300)
            said = f" — {data['text']}" if data["text"] else ""
            yield {
                "kind": "note",
                "text": _text(f"{verdict}: {asked}{said}"),
            }
        case "check":
            yield {
                "kind": "check",
                "command": data["command"],
                "failed": data["exit_code"] != 0,
                "text": _output(data["output"]),
            }
        case "teammate":
            yield _teammate(data, {})
        case "merged":
            where = f"as commit {data['commit'][:7]}" if data["commit"] else "without a commit"
            yield {"kind": "note", "text": f"Merged {counted(len(data['files']), 'file')} {where}."}
        case "undone":
            yield {"kind": "note", "text": "A merge was undone."}
        case _ if data.get("text"):
            yield {"kind": "note", "text": _text(data["text"])}


def _block(block: Json) -> Json | None:
    match block:
        case {"type": "text", "text": text} if text.strip():
            return {"kind": "reply", "text": _text(text)}
        case {"type": "thinking", "thinking": text} if text.strip():
            return {"kind": "thinking", "text": _text(text)}
        case {"type": "tool_use", "id": id, "name": name, "input": given}:
            arguments = {key: clip(str(value), OUTPUT_SHOWN) for key, value in given.items()}
            return {"kind": "call", "call": id, "tool": name, "arguments": arguments}
    return None


def _teammate(data: Json, names: dict[str, str]) -> Json:
    return {
        "kind": "teammate",
        "sender": names.get(data["sender"], data["sender"]),
        "to": names.get(data["to"], data["to"]),
        "text": _text(data["text"]),
        "failed": bool(data.get("refused")),
    }


def _text(text: str) -> str:
    return clip(text, TEXT_SHOWN)


def _output(content: Any) -> str:
    if not isinstance(content, str):
        content = "\n".join(block.get("text", "") for block in content)
    return uncoloured(clip(content.strip("\n"), OUTPUT_SHOWN))


def _images(result: Json) -> list[str]:
    outputs = (result.get("display") or {}).get("outputs", [])
    return [
        f"data:{mime};base64,{output['data'][mime]}"
        for output in outputs
        for mime in _IMAGES
        if mime in output.get("data", {})
    ]
