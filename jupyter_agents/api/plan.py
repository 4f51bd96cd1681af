"""A run's plan as a table that draws itself as a graph."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from ..core.text import Json
from ..engine.plans import FIELDS, depends_on
from ..views.plan import graph

_ALWAYS = ("id", "role", "outcome", "depends_on")


class Plan(pd.DataFrame):
    def _repr_html_(self) -> str:
        drawing = ""
        with suppress(KeyError, ValueError):  # while it is being edited, it may not be a graph
            drawing = graph([row | {"depends_on": depends_on(row)} for row in rows_of(self)])
        return drawing + self.to_html(index=False, na_rep="")


def table(tasks: Sequence[Json], statuses: Mapping[str, str]) -> pd.DataFrame:
    columns = [name for name in FIELDS if name in _ALWAYS or any(name in task for task in tasks)]
    plan = Plan([{name: task.get(name) for name in columns} for task in tasks], columns=columns)
    if any(task.get("instance") for task in tasks):
        plan["instance"] = [task["instance"] for task in tasks]
        plan["status"] = [statuses[task["instance"]] for task in tasks]
    return plan


def rows_of(plan: pd.DataFrame) -> list[Json]:
    """Without empty cells and empty rows."""
    if "id" not in plan.columns and plan.index.name == "id":
        plan = plan.reset_index()

    def plain(cell: Any) -> Any:
        return cell.tolist() if hasattr(cell, "tolist") else cell

    rows = (
        {str(k): plain(v) for k, v in row.items() if pd.api.types.is_list_like(v) or pd.notna(v)}
        for row in plan.to_dict("records")
    )
    return [row for row in rows if row]
