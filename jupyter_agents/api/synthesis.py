"""Starting an instance that compares the reports of a group."""

from typing import TYPE_CHECKING

from ..core.status import Status
from ..core.text import headline
from .instance import Instance
from .spawning import spawn_each

if TYPE_CHECKING:
    from .group import Group


def synthesize(group: "Group", question: str) -> Instance:
    if not isinstance(question, str) or not question.strip():
        raise ValueError("synthesize() needs a question, such as 'Where do they disagree?'.")
    if not (ids := list(dict.fromkeys(group.ids))):
        raise ValueError("The group is empty, so there are no reports to compare.")
    project = group.project
    # The brief changes with any further work, so that a re-run never reuses a stale answer.
    changes = project.engine.record.events(ids, kinds=["status"])
    restarts = sum(event.data["status"] == Status.QUEUED for event in changes)
    options = {"reports_of": ids, "restarts": restarts}
    given = {"read_only": True, "name": headline(f"Synthesis: {question}", 60)}
    (id,) = spawn_each(project, [{"outcome": question}], given, options=options).result()
    return Instance(project, id)
