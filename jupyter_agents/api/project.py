"""A folder with its settings, roles and record."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import traitlets

from ..agent.installed import catalog
from ..core.errors import unknown
from ..core.requests import Ask
from ..core.state import Kind
from ..core.text import counted
from ..engine import briefs, plans, teams
from ..engine.engine import Engine, engine_for
from ..engine.settings import Settings, positive
from ..engine.thread import call
from . import lookup, spawning
from .group import Group, Team
from .instance import Instance
from .lookup import Folder
from .request import Request, respond
from .roles import Roles
from .run import Run
from .signatures import with_keywords
from .task import Task

if TYPE_CHECKING:
    import pandas as pd

_DEFAULTS = {k: v for k, v in Settings().trait_values().items() if k != "resume_on_open"}
_open: dict[Engine, "Project"] = {}
_opening = threading.RLock()


class Project(Settings):
    """A folder with its settings, roles and record; by default, the repository around this one.

    Opening a folder again gives the same project, with the settings given applied.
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
            engine = engine_for(lookup.root_of(path))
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
    def opened(cls) -> "Project":
        """The current folder's project, left as it is if it is open."""
        return _open.get(engine_for(lookup.root_of(None))) or cls()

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
        if name == "resume":
            raise AttributeError("resume() is a method. The setting is resume_on_open.")
        if not (name.startswith("_") or self.has_trait(name) or hasattr(Settings, name)):
            raise AttributeError(unknown("setting", name, self.trait_names()))
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        """For Tab: the settings and what users call, without the machinery of traitlets."""
        return sorted({*vars(Project), *self.trait_names(), "observe"} - {"opened"})

    def _ipython_key_completions_(self) -> list[str]:
        return list(dict.fromkeys(self.engine.record.column("name").values()))

    @property
    def path(self) -> Path:
        """The project's folder."""
        return self.engine.root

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
        return Instance(
            self, spawning.spawn_each(self, [{"outcome": outcome}], options).result()[0]
        )

    @with_keywords(spawning.OPTIONS)
    def map(self, template: str, rows: Any, **options: Any) -> Group:
        """Start an instance for each row, with `{column}` filled in. It takes spawn's options.

        `rows` is a DataFrame, or an iterable of dicts or values.
        """
        from .template import expand

        frame, filled = expand(briefs.required("outcome", template), rows, options)
        return Group.of(self, spawning.spawn_each(self, filled, options), frame)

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
        return Task(self, spawning.order(self, [brief], "task", spend_limit, fresh).result()[0])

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
        options = spawning.run_options(self, strategy, max_agents, max_parallel, links, plan, start)
        planner = plans.tier(strategy, plans.PLANNER)
        brief = briefs.make_brief(
            self.engine, objective, name=name, check=check, model=planner, options=options
        )
        return Run(self, spawning.order(self, [brief], "run", spend_limit, fresh).result()[0])

    def team(self, name: str, links: Any = "all") -> Team:
        """Make a team for `spawn(team=name)`.

        `links` says who may write to whom: "all", "coordinator", or (from, to) pairs of names.
        """
        teams.form(self.engine.record, briefs.required("name", name), teams.check_links(links))
        return Team(self, name)

    def __getitem__(self, id_or_name: str) -> Any:
        """An instance, task or run: by its id, the start of its id, or the latest of a name."""
        return lookup.find(self, id_or_name)

    def _all(self, kind: Kind) -> list[str]:
        call(self.engine.recover())
        return self.engine.record.ids(kind=kind)

    @property
    def instances(self) -> Group:
        """Every instance in the record, from every kernel, oldest first."""
        return Group.of(self, self._all("instance"))

    @property
    def tasks(self) -> list[Task]:
        """Every task in the record, oldest first."""
        return lookup.handles(self, self._all("task"))

    @property
    def runs(self) -> list[Run]:
        """Every run in the record, oldest first."""
        return lookup.handles(self, self._all("run"))

    @property
    def requests(self) -> list[Request]:
        """All that waits on you, oldest first."""
        call(self.engine.recover())
        return [Request(self, ask) for ask in self.engine.record.requests()]

    @property
    def roles(self) -> Roles:
        """The kinds of instance, to list, add and edit."""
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
        """Pairs of instances with unmerged work on one file."""
        return self.instances.clashes

    @property
    def branches(self) -> "pd.DataFrame":
        """The git branches, and who has each checked out."""
        from . import frames

        return frames.table(call(self.engine.commands.branches()), frames.BRANCHES)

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
        from . import frames

        return frames.table(call(self.engine.commands.clean()), frames.CLEANED)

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
