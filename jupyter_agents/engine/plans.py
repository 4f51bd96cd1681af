"""A run's plan: what makes one valid, and the brief and model for each of its tasks."""

import graphlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..agent.tools.submit_result import Returns
from ..core.brief import Brief
from ..core.errors import unknown
from ..core.text import Json
from .briefs import make_brief
from .settings import texts
from .teams import COORDINATOR

if TYPE_CHECKING:
    from .engine import Engine

PLANNER = "planner"
STRATEGIES = ("economy", "balanced", "quality")
FIELDS = (
    *("id", "role", "outcome", "depends_on", "goal", "sub_tasks", "done_when", "path_scope"),
    *("isolation", "read_only", "step_id", "check", "model", "agent"),
)
_SHOWN_ONLY = ("instance", "status")


def tier(strategy: str, role: str | None) -> str:
    demanding = role in (PLANNER, "debug", "security")
    if strategy == "economy":
        return "middle" if demanding else "fast"
    if strategy == "quality" or demanding:
        return "strong"
    return "fast" if role in ("explore", "docs") else "middle"


def depends_on(task: Mapping[str, Any]) -> list[str]:
    given = task.get("depends_on", ())
    names = given if isinstance(given, list | tuple | set) else str(given or "").split(",")
    return list(dict.fromkeys(name for name in (str(name).strip() for name in names) if name))


def brief_for(engine: "Engine", task: Json, options: Json, **settled: Any) -> Brief:
    fields = {k: v for k, v in task.items() if k not in ("id", "depends_on", *_SHOWN_ONLY)}
    if fields.get("isolation") == "shared":
        raise ValueError(
            "A run's tasks cannot be shared: nothing reaches the project until the merge."
        )
    if agent := fields.pop("agent", None):
        settled["agent"] = texts("agent", agent)
    model = options["tiers"][tier(options["strategy"], str(task.get("role")).casefold())]
    return make_brief(engine, **settled | fields, name=task["id"], default_model=model)


def checked(engine: "Engine", given: Sequence[Mapping[str, Any]], options: Json) -> list[Json]:
    """The tasks in plain form, or a `ValueError` that says what is wrong."""
    if not given:
        raise ValueError("The plan has no tasks.")
    if options["max_agents"] and len(given) > options["max_agents"]:
        raise ValueError(
            f"The plan has {len(given)} tasks, more than max_agents={options['max_agents']}."
        )
    tasks: dict[str, Json] = {}
    for row in given:
        task = {k: v for k, v in row.items() if v not in (None, "") and k not in _SHOWN_ONLY}
        id = str(task.get("id", "")).strip()
        if not id or id in (*tasks, COORDINATOR):
            raise ValueError(f"Each task needs an id of its own, and {id!r} is not one.")
        if wrong := task.keys() - FIELDS:
            raise ValueError(f"Task {id!r}: {unknown('field', wrong.pop(), FIELDS)}")
        task = tasks[id] = {"outcome": ""} | task | {"id": id, "depends_on": depends_on(task)}
        try:
            brief = brief_for(engine, task, options)
        except (ValueError, TypeError) as error:
            raise ValueError(f"Task {id!r}: {error}") from None
        task |= {
            name: list(getattr(brief, name)) for name in task.keys() & {"path_scope", "sub_tasks"}
        }
    for id, task in tasks.items():
        if missing := [other for other in task["depends_on"] if other not in tasks]:
            raise ValueError(f"Task {id!r}: {unknown('dependency', missing[0], tasks)}")
    pairs = () if isinstance(options["links"], str) else options["links"]
    if strangers := sorted({name for pair in pairs for name in pair} - {*tasks, COORDINATOR}):
        raise ValueError(f"links= names {', '.join(strangers)}, so the plan needs such a task.")
    in_order(list(tasks.values()))
    return list(tasks.values())


def in_order(tasks: Sequence[Json]) -> list[Json]:
    """Each after those that it depends on."""
    by_id = {task["id"]: task for task in tasks}
    sorter = graphlib.TopologicalSorter({id: task["depends_on"] for id, task in by_id.items()})
    try:
        return [by_id[id] for id in sorter.static_order()]
    except graphlib.CycleError as cycle:
        raise ValueError(f"The plan has a cycle: {' → '.join(cycle.args[1])}.") from None


def plan_type(engine: "Engine", options: Json) -> Returns:
    """What the planner submits. Models and installed agents are not its to choose."""
    import pydantic

    class Task(pydantic.BaseModel, coerce_numbers_to_str=True):
        id: str
        role: str
        outcome: str
        depends_on: list[str] = []
        goal: str | None = None
        sub_tasks: list[str] | None = None
        done_when: str | None = None
        path_scope: list[str] | str | None = None
        isolation: str | None = None
        read_only: bool | None = None
        step_id: str | None = None
        check: str | None = None

    class Plan(pydantic.BaseModel):
        tasks: list[Task]

        @pydantic.model_validator(mode="after")
        def is_sound(self) -> "Plan":
            checked(engine, [task.model_dump() for task in self.tasks], options)
            return self

    return Returns(Plan)
