"""From the arguments of spawn, map, task and coordinate to an order, checked at the call."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ..agent.tools.functions import function_tool
from ..agent.tools.submit_result import Returns
from ..core.brief import Brief
from ..core.errors import Refused, unknown
from ..core.state import Kind
from ..core.text import Json
from ..engine import briefs, plans, teams
from ..engine.intake import Order, admit
from ..engine.jobs.kit import Kit
from ..engine.places import can_travel
from ..engine.settings import positive
from ..engine.thread import submit
from ..workspace.cluster.options import checked_resources
from ..workspace.kernels.data import fingerprint, send
from ..workspace.versions.snapshot import relative_links
from . import kernel
from .handle import Handle
from .run import as_tasks

if TYPE_CHECKING:
    from .project import Project

OPTIONS: Json = {
    "goal": None,
    "sub_tasks": (),
    "done_when": None,
    "path_scope": None,
    "isolation": None,
    "read_only": False,
    "step_id": None,
    "name": None,
    "role": None,
    "model": None,
    "check": None,
    "after": (),
    "data": None,
    "returns": None,
    "tools": (),
    "agent": None,
    "team": None,
    "resources": None,
    "spend_limit": None,
    "fresh": False,
}
_AT_ONCE = 200  # a larger map is recorded after the call returns


def spawn_each(
    project: "Project", rows: Sequence[Json], given: Mapping[str, Any], /, **fixed: Any
) -> Future[list[str]]:
    """Siblings under one spend limit; each row holds the texts in which they differ."""
    if wrong := [name for name in given if name not in OPTIONS]:
        raise TypeError(unknown("option", wrong[0], OPTIONS))
    # The first row stands in for the templates, so that they are checked as filled in.
    first = rows[0] if rows else {"outcome": "Nothing", "path_scope": "."}
    common = {**given, **{k: first[k] for k in first.keys() & {"outcome", "path_scope"}}, **fixed}
    limit, fresh = common.pop("spend_limit", None), common.pop("fresh", False)
    brief, kit = _prepare(project, **common)
    varied = [_vary(project, brief, row) for row in rows]
    return order(project, varied, "instance", limit, fresh, kit)


def order(
    project: "Project",
    wanted: Sequence[Brief],
    kind: Kind,
    spend_limit: float | None,
    fresh: bool,
    kit: Kit | None = None,
) -> Future[list[str]]:
    engine, path = project.engine, project.path
    if project.closed:
        raise Refused(f"This project was closed. Open it again: ja.Project({str(path)!r})")
    engine.refuse_if_gone()
    relative_links(path, project.link)  # a link that matches nothing is refused at the call
    fresh = briefs.flag("fresh", fresh)
    limit = positive("spend_limit", spend_limit) or project.spend_limit
    if not all(brief.agent for brief in wanted):
        _ = engine.model  # missing credentials are refused at the call
    ids = submit(admit(engine, Order(wanted, kernel.origin(engine), limit, kind, kit, fresh)))
    if len(wanted) <= _AT_ONCE:
        ids.result()
    return ids


def run_options(
    project: "Project",
    strategy: str,
    max_agents: int | None,
    max_parallel: int | None,
    links: Any,
    plan: Any,
    start: bool,
) -> Json:
    if strategy not in plans.STRATEGIES:
        raise ValueError(unknown("strategy", strategy, plans.STRATEGIES))
    options = {
        "strategy": strategy,
        "max_agents": positive("max_agents", max_agents),
        "max_parallel": positive("max_parallel", max_parallel),
        "links": teams.check_links(links),
        "start": briefs.flag("start", start),
        "tiers": project.tiers,
    }
    if plan is not None:
        options["plan"] = plans.checked(project.engine, as_tasks(plan), options)
    return options


def _prepare(
    project: "Project",
    outcome: str,
    *,
    after: Any = (),
    data: Mapping[str, Any] | None = None,
    returns: Any = None,
    tools: Any = (),
    team: Any = None,
    resources: Any = None,
    **plain: Any,
) -> tuple[Brief, Kit | None]:
    """The costly parts are made once, however many rows follow."""
    engine = project.engine
    briefs.required("outcome", outcome)
    functions = [tools] if callable(tools) else list(tools or ())
    kit = Kit(
        None if returns is None else Returns(returns),
        tuple(function_tool(function) for function in functions),
        "".join(_fingerprint(function) for function in functions),
    )
    names = [tool.name for tool in kit.functions]
    if taken := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"There is already a tool named {taken[0]!r}. Rename your function.")
    if (team := getattr(team, "name", team)) and teams.links_of(engine.record, team) is None:
        raise ValueError(f"There is no team {team!r}. Make it first, with p.team({team!r}).")
    brief = briefs.make_brief(
        engine,
        outcome,
        after=_ids(project, after),
        data=() if data is None else send(data, engine.home / "data"),
        returns=kit.returns and kit.returns.schema,
        functions=tuple(tool.definition for tool in kit.functions),
        team=team,
        resources=checked_resources(engine.settings.cluster, resources),
        **plain,
    )
    if brief.resources and not can_travel(brief):
        raise ValueError('resources= cannot go with agent= or isolation="shared", which run here.')
    return brief, kit if kit.returns or kit.functions else None


def _vary(project: "Project", brief: Brief, changes: Json) -> Brief:
    """The brief with one row's texts."""
    checked: Json = {"outcome": briefs.required("outcome", changes["outcome"])}
    for name in changes.keys() & {"name", "check", "goal", "done_when"}:
        checked[name] = briefs.optional(name, changes[name])
    if "path_scope" in changes:
        checked["path_scope"] = briefs.scope(project.path, changes["path_scope"])
    if "sub_tasks" in changes:
        checked["sub_tasks"] = tuple(changes["sub_tasks"])
    return replace(brief, **checked)


def _ids(project: "Project", after: Any) -> tuple[str, ...]:
    items = [after] if isinstance(after, str | Handle) else after or ()
    if not isinstance(items, Iterable):
        raise TypeError(f"after= takes instances, or their names or ids; not {after!r}.")
    try:
        handles = [item if isinstance(item, Handle) else project[item] for item in items]
    except KeyError as error:
        raise ValueError(f"after: {error.args[0]}") from None
    if any(handle.project.path != project.path for handle in handles):
        raise ValueError("after= takes instances of the same project.")
    return tuple(dict.fromkeys(id for handle in handles for id in handle.ids))


def _fingerprint(function: Callable[..., Any]) -> str:
    """Editing a function or what it refers to makes earlier answers stale."""
    with suppress(Exception):  # it may hold anything, such as a connection; then its code must do
        return fingerprint(function)

    def essence(code: Any) -> Any:
        if isinstance(code, frozenset):
            return sorted(map(repr, code))
        if not inspect.iscode(code):
            return code
        return code.co_code, code.co_names, [essence(constant) for constant in code.co_consts]

    function = inspect.unwrap(getattr(function, "func", function))
    return hashlib.sha256(repr(essence(getattr(function, "__code__", None))).encode()).hexdigest()
