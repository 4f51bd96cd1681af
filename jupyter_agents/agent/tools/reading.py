"""What the tools that read have in common."""

from ...core.requests import Action, Risk
from ...core.text import encodable
from ...workspace.base import Found, Location, Selection
from ..tool import Call


def risks_of(location: Location) -> tuple[Risk, ...]:
    outside: tuple[Risk, ...] = ("outside",) if location.outside else ()
    return (*outside, "secret") if location.secret else outside


async def locate_to_read(tool: str, path: str, call: Call) -> Location:
    location = await call.workspace.locate(path)
    await call.permit(Action(tool, "read", location.path, risks_of(location)))
    return location


async def select(tool: str, path: str, glob: str | None, call: Call) -> Selection:
    return Selection(await locate_to_read(tool, path, call), glob, call.may_read)


def show(found: Found, if_none: str, if_more: str) -> str:
    lines = [*found.lines, f"[{if_more}]"] if found.more else found.lines
    return encodable("\n".join(lines)) or if_none
