"""One project's engine in one process: its jobs, and the parts that they share."""

import asyncio
import atexit
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..agent.mcp import Servers
from ..agent.model import Model
from ..agent.model.credentials import environment
from ..core.errors import Error, Refused, unknown
from ..core.state import State
from ..core.status import Status
from ..core.text import Json
from ..store.home import project_home, user_home
from ..store.record import Record
from ..workspace.folder import Folder
from . import recovery, thread
from .commands import Commands
from .desk import Desk
from .jobs.agent import AgentJob
from .jobs.base import Job
from .jobs.installed import InstalledJob, InstalledMemberJob
from .jobs.instance import InstanceJob
from .jobs.kit import Kit
from .jobs.member import MemberJob
from .jobs.run import RunJob
from .jobs.synthesis import SynthesisJob
from .jobs.task import TaskJob
from .locks import ProjectLock
from .money.spend import Spend
from .places import Places
from .presence import Presence
from .reruns.inputs import Inputs
from .reruns.replay import Replay
from .settings import Settings, shared_settings
from .slots import Slots
from .starting import Start
from .waiting import run_of

_engines: dict[tuple[Path, Path], "Engine"] = {}
_engines_lock = threading.Lock()


def engine_for(root: Path) -> "Engine":
    with _engines_lock:
        key = (user_home(), root.resolve())
        if key not in _engines:
            _engines[key] = Engine(key[1])
        return _engines[key]


class Engine:
    def __init__(self, root: Path) -> None:
        self.root, self.home = root, project_home(root)
        self.id = self.home.name
        self.record = Record(self.home / "record.sqlite")
        self.settings = Settings()
        shared = shared_settings(root)
        self._shared_deny = shared.pop("deny", ())
        self.settings.apply(shared | self.record.preference("settings", {}))
        self.settings.observe(self._on_setting)
        self.hosts_agents = False  # a server's engine only views, answers and merges
        self.presence = Presence(self.home)
        self.folder = Folder(root, self.home)
        self.places = Places(self)
        self.slots = Slots(lambda: self.settings.max_parallel)
        self.installed_slots = Slots(lambda: self.settings.max_installed)
        self.spend = Spend(self.record, self.presence.name, self.settings)
        self.desk = Desk(self)
        self.inputs = Inputs(self)
        self.servers = Servers(root)
        self.intake = ProjectLock(self.home / "intake.lock")
        self.replay = Replay(self.record)
        self.commands = Commands(self)
        self.jobs: dict[str, Job] = {}
        self.kits: dict[str, Kit] = {}
        self.unrecorded: set[str] = set()  # jobs that ended while the record could not be written
        self.endings = 0
        self._retired: list[Model | Servers] = []  # replaced, but perhaps still in use
        self._model: Model | None = None
        self._model_source: list[object] = []
        self._ending: asyncio.Future[None] | None = None
        self._tidying: asyncio.Task[None] | None = None
        self._recovering = asyncio.Lock()
        self._recovered = 0.0
        self._process = os.getpid()

    @property
    def model(self) -> Model:
        """It follows the settings and the environment, so that a corrected key takes effect."""
        s = self.settings
        source = [s.base_url, s.api_key, s.client, *environment()]
        if self._model is None or source != self._model_source:
            model = Model(base_url=s.base_url, api_key=s.api_key, client=s.client)
            self._retired += filter(None, [self._model])
            self._model, self._model_source = model, source
        return self._model

    @property
    def denied(self) -> tuple[str, ...]:
        return (*self.settings.deny, *self._shared_deny)

    def refuse_if_gone(self) -> None:
        if not self.root.is_dir():
            raise Refused(f"The project's folder, {self.root}, is gone. Open it where it is now.")

    def _on_setting(self, change: Any) -> None:
        if change.name == "mcp":
            self._retired.append(self.servers)
            self.servers = Servers(self.root, change.new)
        elif change.name == "max_parallel":
            thread.loop().call_soon_threadsafe(self.slots.admit)
        elif change.name == "max_installed":
            thread.loop().call_soon_threadsafe(self.installed_slots.admit)
        elif change.name in ("daily_limit", "token_limit", "prices"):
            thread.loop().call_soon_threadsafe(self.desk.reconsider_spend)

    async def open(self) -> None:
        """Get ready to run agents, and tidy up after earlier kernels."""
        first, self.hosts_agents = not self.hosts_agents, True
        await self.announce()
        await self.recover()
        if first:
            self._tidying = thread.in_background(self._tidy())

    async def _tidy(self) -> None:
        with suppress(Error, OSError):  # p.clean() would say why
            await self.commands.clean(now=False)

    async def announce(self) -> None:
        """Become something that can own agents."""
        if await self.presence.announce(self.command):
            atexit.register(self._at_exit)

    def launch(self, state: State) -> None:
        """Take over an agent that is at rest, and go on with it."""
        if (run := run_of(self.record, state)) and run.id not in self.jobs:
            if run.busy:
                raise Refused(f"Its run is going on in another kernel. Wait for {run.label} first.")
            self.launch(run)
        waits = state.kind == "instance" and self.record.brief(state.id).after and not state.work
        status = Status.PLANNED if waits else Status.QUEUED
        fresh = {"report": None, "error": None, "ended": None, "check_passed": None}
        marks = {"reused": None, "invalid_citations": None, "behind": None}
        changes = {"status": status, "owner": self.presence.name, "details": marks, **fresh}
        self.record.append(state.id, "status", {"status": status}, **changes)
        self.run(state)

    def run(self, state: State, start: Start | None = None) -> None:
        """Start the job of an agent that is ours in the record."""
        if state.kind != "instance":
            job: Job = TaskJob(self, state) if state.kind == "task" else RunJob(self, state)
        elif state.details.get("synthesis"):
            job = SynthesisJob(self, state)
        elif state.agent:
            job = (InstalledMemberJob if run_of(self.record, state) else InstalledJob)(
                self, state, start
            )
        else:
            job = (MemberJob if run_of(self.record, state) else InstanceJob)(self, state, start)
        self.jobs[state.id] = job

    async def stop(self, ids: Sequence[str], status: Status) -> None:
        jobs = [self.jobs[id] for id in ids if id in self.jobs]
        for job in jobs:
            job.stop(status)
        if jobs:
            await asyncio.wait([job.task for job in jobs])

    def note_ending(self) -> None:
        self.endings += 1
        if self._ending:
            self._ending.set_result(None)
            self._ending = None

    async def next_ending(self, timeout: float) -> None:
        """Until one of our jobs ends or asks for something."""
        self._ending = self._ending or asyncio.get_running_loop().create_future()
        await asyncio.wait([self._ending], timeout=timeout)

    async def recover(self, *, unless_within: float = 0.0) -> None:
        """Mark as interrupted what engines that have gone were working on."""
        if time.monotonic() - self._recovered >= unless_within:
            async with self._recovering:
                await recovery.recover(self)
                self._recovered = time.monotonic()

    async def live(self, ids: Sequence[str]) -> dict[str, str]:
        """The text that is streaming now, by id."""
        jobs = (self.jobs.get(id) for id in ids)
        texts = {job.id: job.live_text for job in jobs if isinstance(job, AgentJob)}
        others = [id for id in ids if id not in self.jobs]
        elsewhere = self.record.busy(id=others) if others else {}
        for owner in set(elsewhere.values()) - {self.presence.name}:
            theirs = [id for id in elsewhere if elsewhere[id] == owner]
            # A kernel that holds the GIL in compiled code must not hold up the others' text.
            with suppress(ConnectionError, TimeoutError):
                texts |= await asyncio.wait_for(self.presence.send(owner, "live", ids=theirs), 1)
        return {id: text for id, text in texts.items() if text}

    async def command(self, op: str, arguments: Json) -> Any:
        """Run one of `Commands` for a view or another engine, with plain data in and out."""
        known = [name for name in dir(Commands) if not name.startswith("_")]
        if op not in known:
            raise Refused(unknown("command", op, known))
        return msgspec.to_builtins(await getattr(self.commands, op)(**arguments))

    async def close(self) -> None:
        """Save and interrupt what is running. Finished work can still be read and merged."""
        with _engines_lock:
            for key in [key for key, engine in _engines.items() if engine is self]:
                del _engines[key]
        while self.jobs:
            await self.stop(list(self.jobs), Status.INTERRUPTED)
        if self._tidying:
            await self._tidying
        for part in (*self._retired, self._model, self.servers, self.places, self.folder):
            if part:
                await part.close()
        self._retired, self._model = [], None
        self.presence.withdraw()
        atexit.unregister(self._at_exit)

    def _at_exit(self) -> None:
        if self._process == os.getpid():
            thread.call(self.close())
