"""A folder with its settings, roles and record."""

import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import traitlets

from ..agent.installed import catalog
from ..core.brief import Brief
from ..core.errors import Refused, unknown
from ..core.requests import Ask
from ..core.state import Kind
from ..core.text import Json, counted
from ..engine import briefs, plans, teams
from ..engine.engine import Engine, engine_for
from ..engine.intake import Order, admit
from ..engine.kit import Kit
from ..engine.replay import Origin
from ..engine.settings import Settings, positive
from ..engine.thread import call, submit
from . import kernel, spawning
from .group import Group, Team
from .instance import Instance
from .request import Request, respond
from .roles import Roles
from .run import Run, as_tasks
from .signatures import with_keywords
from .task import Task

if TYPE_CHECKING:
    import pandas as pd

Folder = str | os.PathLike[str] | None

_KINDS: dict[str, type[Instance | Task | Run]] = {"instance": Instance, "task": Task, "run": Run}
_DEFAULTS = {k: v for k, v in Settings().trait_values().items() if k != "resume_on_open"}
_AT_ONCE = 200  # a larger map is recorded after the call returns
_open: dict[Engine, "Project"] = {}
_opening = threading.RLock()


def _root(path: Folder) -> Path:
    try:
        root = Path(path or ".").expanduser().resolve()
    except FileNotFoundError:
        raise Refused("The current folder was deleted. Change to another with %cd.") from None
    if not root.is_dir():
        raise ValueError(f"{root} is not a folder. Give the path of your project.")
    if path is None and root in (Path.home().resolve(), Path(root.anchor)):
        raise Refused(
            f"{root} is too wide to be taken as the project. Choose one with "
            'ja.use(ja.Project("path/to/project")), or change to its folder with %cd.'
        )
    return root


class Project(Settings):
    """Opening a folder again gives the same project, with the settings given applied.

    Every setting can change while agents run, and None lifts a limit: model, helper_model,
    max_parallel=16, spend_limit=20.0, daily_limit=100.0, ask="risky", allow, deny, sandbox="auto",
    link, resume, on_request, base_url, api_key, client, cluster, mcp. docs/reference.md has all.
    """

    engine: Engine

    @with_keywords(_DEFAULTS)
    def __new__(
        cls, path: Folder = None, *, resume: bool | None = None, **settings: Any
    ) -> "Project":
        Settings().apply(settings)  # so that a bad one opens nothing
        with _opening:
            engine = engine_for(_root(path))
            if engine not in _open:
                project = _open[engine] = super().__new__(cls)
                project._attach(engine)
            return _open[engine]

    @with_keywords(_DEFAULTS)
    def __init__(self, path: Folder = None, *, resume: bool | None = None, **settings: Any) -> None:
        self.apply(settings if resume is None else settings | {"resume_on_open": resume})
        call(self.engine.open())
        if self.resume_on_open:
            self.resume()

    @classmethod
    def opened(cls, path: Folder) -> "Project":
        """The project as it is, if it is open."""
        return _open.get(engine_for(_root(path))) or cls(path)

    @property
    def closed(self) -> bool:
        return _open.get(self.engine) is not self

    def _attach(self, engine: Engine) -> None:
        super().__init__()
        vars(self)["engine"] = engine
        self.observe(self._set_responder, "on_request")
        for name in self.trait_names():
            traitlets.link((engine.settings, name), (self, name))

    def _set_responder(self, change: Any) -> None:
        def responder(ask: Ask) -> None:
            respond(change.new, Request(self, ask, by="on_request"))

        self.engine.desk.responder = responder if change.new else None

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name.startswith("_") or hasattr(type(self), name)):
            raise AttributeError(unknown("setting", name, self.trait_names()))
        super().__setattr__(name, value)

    @property
    def path(self) -> Path:
        return self.engine.root

    @property
    def origin(self) -> Origin:
        """The run of the cell or script that is calling."""
        return kernel.origin(self.path, self.engine.presence.name)

    @with_keywords(spawning.OPTIONS)
    def spawn(self, outcome: str, **options: Any) -> Instance:
        """Start an instance on an outcome, and return at once.

        goal, sub_tasks, done_when  the rest of the brief
        path_scope     the files and folders that it may change
        isolation      "worktree" (default), "copy" or "shared"
        read_only      it investigates in place and changes nothing
        check          your command, which must pass after its last edit
        name, step_id  labels
        role, model    a role's name; a model's id, or "fast", "middle" or "strong"
        after          instances whose changes and reports it starts from
        data           {"name": object}, copied into its own Python kernel
        returns        the type of its `.value`
        tools          your own functions, for it to call
        team           the name of a team from `p.team`
        agent          an installed coding agent to run instead of ours
        resources      {"GPU": 1}: what it needs of a Dask worker
        spend_limit    dollars
        fresh          start anew, even if an earlier run's answer still holds
        """
        return Instance(self, self.spawn_each([{"outcome": outcome}], options).result()[0])

    @with_keywords(spawning.OPTIONS)
    def map(self, template: str, rows: Any, **options: Any) -> Group:
        """Start an instance for each row, with `{column}` filled in. It takes spawn's options.

        `rows` is a DataFrame, or an iterable of dicts or values.
        """
        from .template import expand

        frame, filled = expand(briefs.required("outcome", template), rows, options)
        return Group.of(self, self.spawn_each(filled, options), frame)

    def spawn_each(
        self, rows: Sequence[Json], given: Mapping[str, Any], /, **fixed: Any
    ) -> Future[list[str]]:
        """Siblings under one spend limit; each row holds the texts in which they differ."""
        spawning.refuse_unknown(given, spawning.OPTIONS)
        # The first row stands in for the templates, so that they are checked as filled in.
        first = rows[0] if rows else {"outcome": "Nothing", "path_scope": "."}
        common = {
            **given,
            **{k: first[k] for k in first.keys() & {"outcome", "path_scope"}},
            **fixed,
        }
        limit, fresh = common.pop("spend_limit", None), common.pop("fresh", False)
        brief, kit = spawning.prepare(self, **common)
        varied = [spawning.vary(self, brief, row) for row in rows]
        return self._order(varied, "instance", limit, fresh, kit)

    def task(
        self,
        prompt: str,
        *,
        read_only: bool = False,
        name: str | None = None,
        model: str | None = None,
        max_parallel: int | None = None,
        max_instances: int | None = 100,
        spend_limit: float | None = None,
        fresh: bool = False,
    ) -> Task:
        """Start a lead agent, which plans, does small things itself and delegates the rest."""
        limits = {"max_parallel": max_parallel, "max_instances": max_instances}
        options = {name: positive(name, limit) for name, limit in limits.items()}
        brief = briefs.make_brief(
            self.engine, prompt, read_only=read_only, name=name, model=model, options=options
        )
        return Task(self, self._order([brief], "task", spend_limit, fresh).result()[0])

    def coordinate(
        self,
        objective: str,
        *,
        strategy: str = "balanced",
        max_agents: int | None = 8,
        max_parallel: int | None = 4,
        links: Any = "coordinator",
        plan: Any = None,
        start: bool = True,
        check: str | None = None,
        name: str | None = None,
        spend_limit: float | None = None,
        fresh: bool = False,
    ) -> Run:
        """Have a planner split an objective among a team, whose work comes back as one diff.

        `strategy` is "economy", "balanced" or "quality". With `start=False` you can edit
        `run.plan` first; `plan=` skips the planner. `check` runs on the combined result.
        """
        if strategy not in plans.STRATEGIES:
            raise ValueError(unknown("strategy", strategy, plans.STRATEGIES))
        options = {
            "strategy": strategy,
            "max_agents": positive("max_agents", max_agents),
            "max_parallel": positive("max_parallel", max_parallel),
            "links": teams.check_links(links),
            "start": bool(start),
            "tiers": self.tiers,
        }
        if plan is not None:
            options["plan"] = plans.checked(self.engine, as_tasks(plan), options)
        planner = plans.tier(strategy, plans.PLANNER)
        brief = briefs.make_brief(
            self.engine, objective, name=name, check=check, model=planner, options=options
        )
        return Run(self, self._order([brief], "run", spend_limit, fresh).result()[0])

    def _order(
        self,
        wanted: Sequence[Brief],
        kind: Kind,
        spend_limit: float | None,
        fresh: bool,
        kit: Kit | None = None,
    ) -> Future[list[str]]:
        if self.closed:
            raise Refused(f"This project was closed. Open it again: ja.Project({str(self.path)!r})")
        if not self.path.is_dir():
            raise Refused(f"The project's folder, {self.path}, is gone. Open it where it is now.")
        limit = positive("spend_limit", spend_limit) or self.spend_limit
        if not all(brief.agent for brief in wanted):
            _ = self.engine.model  # missing credentials are refused at the call
        ids = submit(admit(self.engine, Order(wanted, self.origin, limit, kind, kit, fresh)))
        if len(wanted) <= _AT_ONCE:
            ids.result()
        return ids

    def team(self, name: str, links: Any = "all") -> Team:
        """Make a team for `spawn(team=name)`.

        `links` says who may write to whom: "all", "coordinator", or (from, to) pairs of names.
        """
        teams.form(self.engine.record, briefs.required("name", name), teams.check_links(links))
        return Team(self, name)

    def handles(self, ids: Sequence[str]) -> list[Any]:
        kinds = self.engine.record.column("kind", id=ids)
        return [_KINDS[kinds.get(id, "instance")](self, id) for id in ids]

    def __getitem__(self, id_or_name: str) -> Any:
        """An instance, task or run: by its id, the start of its id, or the latest of a name."""
        if not isinstance(id_or_name, str):
            raise TypeError(f"Give an id or a name, not {id_or_name!r}. p.instances is a list.")
        record = self.engine.record
        found = [*record.column("kind", id=id_or_name)] or [*record.column("kind", name=id_or_name)]
        if not found and len(id_or_name) >= 4:
            found = [id for id in record.column("kind") if id.startswith(id_or_name)]
            if len(found) > 1:
                raise KeyError(f"{id_or_name!r} starts several ids: {', '.join(found[:5])}.")
        if not found:
            message = unknown("instance", id_or_name, reversed(record.column("name").values()))
            raise KeyError(f"{message} p.instances and %agents list show them all.")
        return self.handles(found[-1:])[0]

    def _all(self, kind: Kind) -> list[str]:
        call(self.engine.recover())
        return list(self.engine.record.column("kind", kind=kind))

    @property
    def instances(self) -> Group:
        """Every instance in the record, from every kernel, oldest first."""
        return Group.of(self, self._all("instance"))

    @property
    def tasks(self) -> list[Task]:
        return self.handles(self._all("task"))

    @property
    def runs(self) -> list[Run]:
        return self.handles(self._all("run"))

    @property
    def requests(self) -> list[Request]:
        """All that waits on you, oldest first."""
        call(self.engine.recover())
        return [Request(self, ask) for ask in self.engine.record.requests()]

    @property
    def roles(self) -> Roles:
        return Roles(self.engine)

    @property
    def agents(self) -> list[str]:
        """The coding agents that are installed here, as names for `agent=`."""
        return catalog.found()

    @property
    def grants(self) -> list[str]:
        """The rules that you approved for a task or for always."""
        return list(dict.fromkeys(grant["rule"] for grant in self.engine.desk.grants()))

    def revoke(self, rule: str) -> None:
        """Take back one of `grants`."""
        self.engine.desk.revoke(rule)

    @property
    def clashes(self) -> "pd.DataFrame":
        return self.instances.clashes

    @property
    def branches(self) -> "pd.DataFrame":
        from . import frames

        columns = {"name": frames.TEXT, "current": "bool", "held_by": frames.TEXT}
        return frames.table(call(self.engine.commands.branches()), columns)

    def switch(self, branch: str, create: bool = False) -> None:
        """`git switch` in your own checkout. It never stashes or discards."""
        call(self.engine.commands.switch(branch, create))

    def dashboard(self) -> Any:
        """Every agent of the project on one board."""
        from .board import Board

        return Board(self.engine)

    def resume(self) -> Group:
        """Go on with all that was interrupted, and say which came back."""
        outcome = call(self.engine.commands.resume())
        record = self.engine.record
        if resumed := record.states(outcome["resumed"]):
            names = ", ".join(state.label for state in resumed[:10]) + ", …" * (len(resumed) > 10)
            print(f"Resumed {counted(len(resumed), 'agent')}: {names}")
        for reason in list(outcome["stopped"].values())[:10]:
            print(f"Not resumed: {reason}")
        return Group.of(self, outcome["resumed"])

    def clean(self) -> "pd.DataFrame":
        """Free the disk that finished work no longer needs, and show what is used."""
        import pandas as pd

        rows = call(self.engine.commands.clean())
        return pd.DataFrame(rows, columns=["what", "id", "bytes", "freed"])

    def close(self) -> None:
        """Save and interrupt what is running, as a kernel shutdown does."""
        with _opening:
            _open.pop(self.engine, None)
            call(self.engine.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Project {self.path}>"
