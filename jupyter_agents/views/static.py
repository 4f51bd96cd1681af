"""Views as plain HTML, for saved notebooks and exports.

Styles are inline, because an untrusted notebook loses its style sheets.
"""

import time
from collections.abc import Iterable
from html import escape

from ..core.text import Json, clip, counted, visible
from ..core.work import Patch
from .text import readable_patch
from .theme import CODE, FONT, MUTED, TEXT, status_colour
from .words import duration, money, status_label, tally

REPORT_SHOWN = 3000
_LINE_COLOURS = {"+": "rgba(76,175,80,0.18)", "-": "rgba(244,67,54,0.16)"}


def agent(data: Json) -> str:
    work = data["work"] or {}
    facts = [data["id"], data["role"], data["model"], _time(data), money(data["total_cost"])]
    facts += [work.get("branch"), data["reused"] and "reused", data["scripted"] and "scripted"]
    if data["check_passed"] is not None:
        facts.append("check passed" if data["check_passed"] else "check failed")
    files = [f"{f['path']}  +{f['added']} -{f['removed']}" for f in work.get("files", ())[:20]]
    return _frame(
        _heading(data["name"], _status(data["status"]), facts),
        _text(data["label"]),
        data["graph"] and f'<div style="overflow-x:auto;margin-top:6px">{data["graph"]}</div>',
        _table(data["children"]),
        _requests(data),
        _text(clip(data["error"] or "", REPORT_SHOWN)),
        data["report"] and _markdown(clip(data["report"], REPORT_SHOWN, "See .report.")),
        _text(visible("\n".join(files)), CODE),
    )


def group(data: Json) -> str:
    facts = [_time(data), money(data["cost"]), data["scripted"] and "scripted"]
    hidden = data["total"] - len(data["rows"])
    return _frame(
        _heading(counted(data["total"], "instance"), escape(tally(data["counts"])), facts),
        _table(data["rows"]),
        _text(f"… and {hidden:,} more" if hidden else ""),
        _requests(data),
    )


def board(data: Json) -> str:
    rows = [row for section in data["sections"].values() for row in section["rows"]]
    scripted = any(row["scripted"] for row in rows) and "scripted"
    return _frame(
        *(
            _heading(status_label(name).capitalize(), f"{section['total']:,}", [scripted])
            + _table(section["rows"])
            for name, section in data["sections"].items()
        )
    )


def diff(patch: Patch) -> str:
    added, removed = sum(f.added for f in patch.files), sum(f.removed for f in patch.files)
    lines = "\n".join(map(_diff_line, readable_patch(patch.text).split("\n")))
    return _frame(
        _heading(f"{counted(len(patch.files), 'file')} changed", f"+{added:,} -{removed:,}", []),
        f'<pre style="margin:6px 0;font-family:{CODE};white-space:pre-wrap">{lines}</pre>',
    )


def roles(lines: Iterable[str]) -> str:
    return _frame(_heading("Roles", "", []), *map(_text, lines))


def _frame(*parts: str | None) -> str:
    when = time.strftime("%Y-%m-%d %H:%M %Z")
    return (
        '<div class="ja-saved tex2jax_ignore mathjax_ignore" style="padding:8px 12px;'
        f'border:1px solid #9e9e9e;font-size:13px;font-family:{FONT};color:{TEXT}">'
        f"{''.join(filter(None, parts))}"
        f'<div style="margin-top:6px;font-size:11px;color:{MUTED}">Last state, as of {when}. '
        "Not live.</div></div>"
    )


def _heading(name: str, status: str, facts: Iterable[object]) -> str:
    listed = escape(" · ".join(str(fact) for fact in facts if fact))
    return (
        f'<div><b>{escape(name)}</b> &ensp;{status} &ensp;<span style="color:{MUTED}">{listed}'
        "</span></div>"
    )


def _status(status: str) -> str:
    return f'<span style="color:{status_colour(status)}">●</span>&nbsp;{status_label(status)}'


def _time(data: Json) -> str | None:
    return duration(data["ended"] - data["started"]) if data["started"] and data["ended"] else None


def _text(text: str, font: str = "inherit") -> str:
    style = f"margin-top:6px;white-space:pre-wrap;overflow-wrap:anywhere;font-family:{font}"
    return text and f'<div style="{style}">{escape(text)}</div>'


def _markdown(text: str) -> str:
    """With no HTML, images or links, and with headings no larger than a card's."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable(["autolink", "image", "link", "reference"])
    parser.add_render_rule("heading_open", lambda *_: "<p><b>")
    parser.add_render_rule("heading_close", lambda *_: "</b></p>")
    return f'<div style="margin-top:6px;overflow-wrap:anywhere">{parser.render(text)}</div>'


def _requests(data: Json) -> str:
    return "".join(
        _text(visible(f"{ask['name']} was waiting for you: {ask['summary']}"))
        for ask in data["requests"]
    )


def _table(rows: list[Json]) -> str:
    def line(row: Json) -> str:
        texts = [row["name"], row["label"], row["gist"], money(row["cost"])]
        cells = [_status(row["status"]), *map(escape, texts)]
        return "".join(f'<td style="text-align:left">{cell}</td>' for cell in cells)

    lines = "".join(f"<tr>{line(row)}</tr>" for row in rows)
    return lines and f'<table style="margin:6px 0;table-layout:auto">{lines}</table>'


def _diff_line(line: str) -> str:
    text = escape(line)
    colour = _LINE_COLOURS.get(line[:1])
    return f'<span style="background-color:{colour}">{text}</span>' if colour else text
