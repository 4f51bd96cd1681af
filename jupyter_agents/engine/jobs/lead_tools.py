"""The tools with which a task's lead plans, delegates and merges."""

from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ...agent.tool import Call, Result, Tool, tool
from ...core.errors import MergeConflict, Overlap, Refused, ToolError, unknown
from ...core.requests import Action
from ...core.status import Status
from ...core.text import Json, counted
from ..reading import pull
from .dependencies import is_in_project

if TYPE_CHECKING:
    from .task import TaskJob

MAX_AWAIT_SECONDS = 900
MAX_STEPS = 100
_STATUSES = ("pending", "doing", "done")
_ALSO_CALLED = {"todo": "pending", "in_progress": "doing", "completed": "done"}
_STEP = {
    "properties": {"id": {"type": "string"}, "text": {"type": "string"}}
    | {"status": {"enum": list(_STATUSES)}},
    "required": ["text"],
}


class Steps(Struct):
    steps: Annotated[
        list[Annotated[Json, Meta(extra_json_schema=_STEP)] | str], Meta(max_length=MAX_STEPS)
    ]


def _step(number: int, given: Json | str) -> Json:
    """Models bring the words of other planning tools, such as `title` and `in_progress`."""
    fields = {"text": given} if isinstance(given, str) else dict(given)
    id, status = str(fields.pop("id", "") or number), str(fields.pop("status", "") or "pending")
    status = _ALSO_CALLED.get(status, status)
    if status not in _STATUSES:
        raise ToolError(unknown("status", status, _STATUSES))
    for text in (fields.get("text"), *fields.values()):
        if isinstance(text, str) and text.strip():
            return {"id": id, "text": text, "status": status}
    raise ToolError(f"Step {id} has no text. Say what it is, and send the plan again.")


class Spawn(Struct):
    outcome: Annotated[str, Meta(description="What must be true or known at the end, in full.")]
    goal: Annotated[str, Meta(description="The wider aim that it serves.")] = ""
    sub_tasks: list[str] | str = []
    done_when: str = ""
    path_scope: Annotated[list[str] | str, Meta(description="Paths that it may change.")] = []
    isolation: Literal["worktree", "copy", "shared"] | None = None
    read_only: bool = False
    step_id: Annotated[str | int, Meta(description="The step of your plan.")] = ""
    role: str = ""
    check: Annotated[str, Meta(description="A command that must pass after its last edit.")] = ""


class Await(Struct):
    ids: list[str] | str = []
    timeout: Annotated[float, Meta(description="Seconds.", ge=0)] = MAX_AWAIT_SECONDS


class Which(Struct):
    id: str


class Pull(Which):
    view: Literal["report", "outline", "messages"] = "report"


class Merge(Which):
    commit: bool = True


class Message(Which):
    text: str


def lead_tools(job: "TaskJob") -> list[Tool]:
    crew, commands = job.crew, job.engine.commands

    @tool(Steps)
    async def update_plan(plan: Steps, call: Call) -> Result:
        """Replace your plan. Give each step a short id, and keep ids the same between calls."""
        rows = [_step(number, step) for number, step in enumerate(plan.steps, 1)]
        job.record.append(job.id, "plan", {"steps": rows}, details={"plan": rows})
        return Result(
            f"The plan has {counted(len(rows), 'step')}: {', '.join(r['id'] for r in rows)}."
        )

    @tool(Spawn)
    async def spawn_agent_instance(brief: Spawn, call: Call) -> Result:
        """Start an instance, and return at once with its id. It sees nothing but this brief. A
        writer gets a private copy of the project; leave isolation out unless the person chose."""
        given = {name: value for name, value in msgspec.structs.asdict(brief).items() if value}
        state = crew.hire(job.once(call), given | {"outcome": brief.outcome})
        return Result(f"id: {state.id}\nstatus: {state.status}", {"instance": state.id})

    @tool(Await)
    async def await_agent_instance(wanted: Await, call: Call) -> Result:
        """Wait until these instances have all ended, or all of yours if you name none; for at most
        15 minutes, after which they go on. Gives each one's phase, summary, files and check."""
        ids = [wanted.ids] if isinstance(wanted.ids, str) else wanted.ids
        ids = [crew.member(id).id for id in ids] or [state.id for state in crew.unheard()]
        return Result(await crew.hear_from(ids, min(wanted.timeout, MAX_AWAIT_SECONDS)))

    @tool(Pull, concurrent=True)
    async def pull_agent_instance(wanted: Pull, call: Call) -> Result:
        """Read more of an instance without waiting: its whole report, an outline of its steps, or
        its newest messages."""
        state = crew.member(wanted.id)
        if wanted.view == "report":
            crew.mark_heard([state])
        return Result(pull(job.record, state, wanted.view))

    @tool(Merge)
    async def merge_agent_instance(wanted: Merge, call: Call) -> Result:
        """Bring a done instance's changes into the person's project as one commit. They may be
        asked first. With commit=false it merges into their uncommitted files instead."""
        state = crew.member(wanted.id)
        if await is_in_project(job.engine, state):
            return Result("It is merged already.")
        if state.status not in (Status.DONE, Status.MERGED):
            advice = "Await it first." if state.busy else "Message it to finish, or leave it out."
            raise ToolError(
                f"Only a done instance can be merged, and it is {state.status}. {advice}"
            )
        if not (state.work and state.work.files) or state.work.isolation == "shared":
            return Result(
                "There is nothing to merge: it has no changes outside the project folder."
            )
        how = "as one commit" if wanted.commit else "into your working files, with no commit"
        patch, note = await commands.diff([state.id]), f"Merges {state.label} {how}."
        action = Action("merge_agent_instance", "merge", state.id, ("project",), patch.text, note)
        await call.permit(action)
        try:
            merged = await job.merge(state.id, commit=wanted.commit)
        except MergeConflict as conflict:
            crew.note_conflict(state.id)
            raise ToolError(
                f"Not merged: it conflicts with the project in {', '.join(conflict.files)}. "
                "Call message_agent_instance to have it redo its change, which moves it onto the "
                "current code; await it, and merge again."
            ) from None
        except Overlap as overlap:
            raise ToolError(
                f"Nothing was merged: there is uncommitted work in {', '.join(overlap.files)}. "
                "Merge with commit=false to combine the two, or tell the person."
            ) from None
        except Refused as refusal:
            raise ToolError(f"Nothing was merged. {refusal} Tell the person.") from None
        return Result(f"Merged {how.replace('your', 'the')}: {', '.join(merged.files)}")

    @tool(Which)
    async def cancel_agent_instance(wanted: Which, call: Call) -> Result:
        """Stop an instance that is no longer needed."""
        await commands.cancel([crew.member(wanted.id).id])
        state = crew.member(wanted.id)
        crew.mark_heard([state] if state.status == Status.CANCELLED else [])
        return Result(f"It is {state.status}.")

    @tool(Message)
    async def message_agent_instance(message: Message, call: Call) -> Result:
        """Give an instance follow-up work or a correction. It keeps its context and its workspace,
        and starts again if it had ended. Await it afterwards."""
        await crew.instruct(job.once(call), crew.member(message.id), message.text)
        return Result("Sent. Await it for the outcome.")

    return [
        spawn_agent_instance,
        await_agent_instance,
        pull_agent_instance,
        *([] if job.brief.read_only else [merge_agent_instance]),
        cancel_agent_instance,
        message_agent_instance,
        update_plan,
    ]
