"""Instances handled together."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Self, overload

import msgspec

from ..core import filters
from ..core.errors import unknown
from ..engine.thread import call
from .handle import Handle, Single
from .instance import Instance
from .lookup import handles
from .waiting import Wait

if TYPE_CHECKING:
    import pandas as pd

    from .project import Project

Menu = str | Iterable[str] | None


class Group(Handle, Sequence[Instance]):
    """It reads like a list, and acts like an instance."""

    def __init__(self, instances: Iterable[Handle] | Single = ()) -> None:
        from .default import project

        members: list[Handle] = [instances] if isinstance(instances, Single) else list(instances)
        if wrong := [member for member in members if not isinstance(member, Handle)]:
            raise TypeError(f"A Group is made of instances, not of {type(wrong[0]).__name__}.")
        if len({member.project.path for member in members}) > 1:
            raise ValueError("A Group's instances must belong to one project.")
        ids = [id for member in members for id in member.ids]
        self._fill(members[-1].project if members else project(), ids, None)

    @classmethod
    def of(
        cls,
        project: "Project",
        ids: Sequence[str] | Future[list[str]],
        inputs: "pd.DataFrame | None" = None,
    ) -> "Group":
        """The ids may still be on their way, so that a large map returns at once."""
        group = Group.__new__(Group)
        group._fill(project, ids, inputs)
        return group

    def _fill(
        self,
        project: "Project",
        ids: Sequence[str] | Future[list[str]],
        inputs: "pd.DataFrame | None",
    ) -> None:
        self.project, self._ids, self._inputs = project, ids, inputs
        self._added: dict[str, list[Any]] = {}

    @property
    def ids(self) -> Sequence[str]:
        return self._ids.result() if isinstance(self._ids, Future) else self._ids

    def __len__(self) -> int:
        return len(self.ids if self._inputs is None else self._inputs)

    def __iter__(self) -> Iterator[Instance]:
        return iter(handles(self.project, self.ids))

    @overload
    def __getitem__(self, index: int | str) -> Instance: ...
    @overload
    def __getitem__(self, index: "slice | list[int] | pd.Series[bool]") -> "Group": ...
    def __getitem__(self, index: Any) -> "Instance | Group":
        if isinstance(index, slice):
            return self._subset(range(len(self))[index])
        if isinstance(index, Iterable) and not isinstance(index, str):
            return self._subset(self._positions(index))
        if isinstance(index, str):
            names = self._record.column("name", id=self.ids)
            found = [id for id, name in names.items() if index in (id, name)]
            if not found:
                raise KeyError(unknown("instance", index, names.values()))
        instance: Instance = handles(
            self.project, [found[-1] if isinstance(index, str) else self.ids[index]]
        )[0]
        return instance

    def __add__(self, other: Handle) -> "Group":
        return Group([self, other])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self.ids))

    def _positions(self, chosen: Any) -> list[int]:
        """Of a list of positions, or of a mask such as `df.leaks`, where missing means no."""
        import pandas as pd

        positions = pd.Series(
            range(len(self)), None if self._inputs is None else self._inputs.index
        )
        is_mask = isinstance(chosen, pd.Series) and pd.api.types.is_bool_dtype(chosen)
        return [int(at) for at in (positions.loc if is_mask else positions.iloc)[chosen]]

    def _subset(self, positions: Sequence[int]) -> "Group":
        ids, inputs = self.ids, self._inputs
        rows = None if inputs is None else inputs.iloc[list(positions)]
        subset = Group.of(self.project, [ids[at] for at in positions], rows)
        subset._added = {name: [old[at] for at in positions] for name, old in self._added.items()}
        return subset

    @property
    def df(self) -> "pd.DataFrame":
        """A row for each instance. A map's keeps its input's index and columns."""
        return self._table(self._inputs, self._added)

    def add_column(self, name: str, values: Sequence[Any]) -> None:
        """Add a value for each instance to this group's `df`."""
        if len(values) != len(self):
            raise ValueError(f"The group has {len(self)} instances, but got {len(values)} values.")
        self._added[name] = list(values)

    def where(
        self,
        status: Menu = None,
        *,
        team: Menu = None,
        pr: Menu = None,
        role: Menu = None,
        agent: Menu = None,
    ) -> "Group":
        """Several values for one filter mean either; several filters mean all."""
        team = getattr(team, "name", team)
        menus = {"status": status, "team": team, "pr": pr, "role": role, "agent": agent}
        states = self._with_fresh_pulls(self.ids) if pr else self._states(self.ids)
        kept = {state.id for state in filters.where(states, menus)}
        return self._subset([at for at, id in enumerate(self.ids) if id in kept])

    def as_completed(self, timeout: float | None = None) -> Iterator[Single]:
        """Each instance as it comes to rest, however it ends."""
        wait, given, rows = Wait(self, list(dict.fromkeys(self.ids)), timeout), 0, Counter(self.ids)
        while True:
            over = call(wait.look(until_first=True))
            for handle in handles(self.project, wait.settled[given:]):
                yield from [handle] * rows[handle.id]
            given = len(wait.settled)
            if over:
                return
            wait.react()

    def retry(self) -> Self:
        """Go on with those that failed or were stopped, and only those."""
        call(self._commands.retry(ids=self.ids))
        return self

    def merge(self) -> "pd.DataFrame":
        """Merge each in order. The table says which were merged, and why the others were not."""
        from . import frames

        rows = call(self._commands.merge_all(self.ids, self._origin))
        names = self._record.column("name", id=self.ids)
        return frames.table([row | {"name": names[row["id"]]} for row in rows], frames.MERGES)

    def delete(self) -> None:
        """Remove them and their events from the record."""
        call(self._commands.delete(self.ids))

    @property
    def clashes(self) -> "pd.DataFrame":
        """Pairs with unmerged work on one file, and whether they would really conflict."""
        from . import frames

        ids = set(self._family)
        found = [c for c in call(self._commands.clashes()) if {c.id, c.other} & ids]
        return frames.table(msgspec.to_builtins(found), frames.CLASHES)

    def best(self, by: str | Callable[[Instance], Any], *, minimize: bool = False) -> Instance:
        """The winner by a command's last number, a column of `df`, or a function."""
        from .best import best

        return best(self, by, minimize=minimize)

    def synthesize(self, question: str) -> Instance:
        """Start a read-only instance that compares the reports, to answer a question."""
        from .synthesis import synthesize

        return synthesize(self, question)


class Team(Group):
    """Instances that can write to each other. Join it with `spawn(team=...)`."""

    def __init__(self, project: "Project", name: str) -> None:
        self._fill(project, (), None)
        self.name = name

    @property
    def ids(self) -> Sequence[str]:
        return self._record.ids(team=self.name)

    @property
    def messages(self) -> "pd.DataFrame":
        """All that its members wrote to each other, with what was refused."""
        from . import frames

        return frames.messages(self._record.events(self.ids, kinds=["teammate"]))
