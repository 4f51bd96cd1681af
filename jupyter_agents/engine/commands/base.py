"""What every command can rely on: the engine, the project's lock, and the usual refusals."""

from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ...core.errors import Refused
from ...core.state import State
from ...core.status import Status
from ...core.work import Work
from ...store.presence import unsaved_files
from ..jobs.dependencies import ancestors
from ..locks import ProjectLock
from ..waiting import run_of

if TYPE_CHECKING:
    from ..engine import Engine

READY = (Status.DONE, Status.NEEDS_REVIEW)
SETTLED = (Status.MERGED, Status.DISCARDED, Status.CANCELLED)
Command = TypeVar("Command", bound=Callable[..., Coroutine[Any, Any, Any]])


def in_a_kernel(command: Command) -> Command:
    """Agents run where the user's settings and key are, so a server passes these commands on."""

    @wraps(command)
    async def routed(self: "Base", *args: Any, **kwargs: Any) -> Any:
        engine = self._engine
        if engine.hosts_agents:
            await engine.announce()
            await engine.recover()
            return await command(self, *args, **kwargs)
        _, *arguments = signature(command).bind(self, *args, **kwargs).arguments.items()
        given = dict(arguments)
        owners = engine.record.column("owner", id=given.get("ids") or [given.get("id", "")])
        for name in dict.fromkeys([*owners.values(), *engine.presence.others()]):
            with suppress(ConnectionError):
                if await engine.presence.send(name, "hosts_agents"):
                    return await engine.presence.send(name, command.__name__, **given)
        raise Refused(
            "Agents run in a kernel, and none has this project open. "
            "Run `%load_ext jupyter_agents` and `%agents list` in a notebook, then try again."
        )

    return cast(Command, routed)


class Base:
    def __init__(self, engine: "Engine") -> None:
        self._engine, self._record = engine, engine.record
        # While it is held, no other process changes an agent at rest.
        self._exclusive = ProjectLock(engine.home / "commands.lock")

    def _at_rest(self, id: str, verb: str) -> State:
        state = self._record.state(id)
        if state.busy:
            raise Refused(f"Cannot {verb} {state.label}: it is {state.status}. Wait for it first.")
        if self._borrowed(state):
            raise Refused(f"Cannot {verb} {state.label} while run() is using its workspace.")
        return state

    def _borrowed(self, state: State) -> bool:
        return self._engine.presence.is_alive(state.details.get("borrowed"))

    def _in_run(self, state: State) -> bool:
        return bool(run_of(self._record, state))

    def _pending(self, ids: Sequence[str]) -> list[Work]:
        """The work that these come after, but for what is given up or went in with its run."""
        record, works = self._record, []
        for state in ancestors(record, [other for id in ids for other in record.brief(id).after]):
            run = run_of(record, state)
            given_up = (run or state).status in (Status.DISCARDED, Status.CANCELLED)
            if state.work and state.work.managed and not (given_up or (run and run.merges)):
                works.append(state.work)
        return works

    def _refuse_unsaved(self, paths: Iterable[str]) -> None:
        if unsaved := sorted(unsaved_files(self._engine.home).intersection(paths)):
            raise Refused(
                f"You have unsaved edits to {', '.join(unsaved)} in JupyterLab. "
                "Save or close that first, then try again."
            )


def ready_status(state: State) -> Status:
    return Status.NEEDS_REVIEW if state.kind == "run" else Status.DONE


def touched(works: Iterable[Work]) -> set[str]:
    return {path for work in works for f in work.files for path in (f.path, f.old_path) if path}
