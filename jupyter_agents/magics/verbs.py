"""What each verb does."""

import ast
import keyword
from typing import Any

from ..api.conversing import Conversing
from ..api.default import project
from ..api.group import Group
from ..api.handle import Handle
from ..api.instance import Instance
from ..api.request import Request
from ..api.spawning import spawn_each
from ..core.errors import Refused
from ..core.text import Json, counted, headline
from .body import briefs

_LISTED = ["id", "kind", "name", "status", "files_changed", "check_passed", "cost", "duration"]
_HIDDEN = ("api_key", "client")


def perform(arguments: Json, namespace: Json) -> Any:
    verb, bind = arguments.pop("verb"), arguments.pop("bind", None)
    if bind and (not bind.isidentifier() or keyword.iskeyword(bind)):
        raise ValueError(f"-o takes the name of a variable, and {bind!r} cannot be one.")
    result = getattr(_Verbs(namespace, bind), f"do_{verb}")(*arguments.pop("words"), **arguments)
    if bind:
        namespace[bind] = result
    return result


class _Text(str):
    """Shown as it is, without quotes."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class _Verbs:
    def __init__(self, namespace: Json, bind: str | None) -> None:
        self._namespace, self._bind = namespace, bind
        self._project = project()

    def _value(self, expression: str) -> Any:
        """The user's own expression, from their own line."""
        try:
            return eval(expression, self._namespace)
        except (NameError, SyntaxError, AttributeError) as error:
            raise ValueError(f"Cannot use {expression!r}: {error}.") from None

    def _one(self, which: str) -> Any:
        if isinstance(self._namespace.get(which.partition("[")[0].partition(".")[0]), Handle):
            return self._value(which)
        return self._project[which]

    def _several(self, which: tuple[str, ...], verb: str) -> Any:
        if not which:
            raise ValueError(f"Say which: %agents {verb} NAME. %agents list shows them.")
        handles = [self._one(word) for word in which]
        return handles[0] if len(handles) == 1 else Group(handles)

    def _options(self, options: Json) -> Json:
        def listed(name: str) -> list[str]:
            return [word for words in options[name] for word in words.split(",") if word]

        if "after" in options:
            options["after"] = [self._one(word) for word in listed("after")]
        if "data" in options:
            options["data"] = {name: self._value(name) for name in listed("data")}
        if "tools" in options:
            options["tools"] = [self._value(name) for name in listed("tools")]
        return options | {n: self._value(options[n]) for n in options.keys() & {"returns", "plan"}}

    def do_spawn(self, text: str, **options: Any) -> Handle:
        rows, options = briefs(text), self._options(options)
        if len(rows) == 1:
            options.setdefault("name", self._bind)
            return Instance(self._project, spawn_each(self._project, rows, options).result()[0])
        if name := options.pop("name", None):
            rows = [row | {"name": f"{name}-{n}"} for n, row in enumerate(rows, 1)]
        return Group.of(self._project, spawn_each(self._project, rows, options))

    def do_map(self, rows: str, text: str, **options: Any) -> Handle:
        return self._project.map(text, self._value(rows), **self._options(options))

    def do_task(self, text: str, **options: Any) -> Handle:
        options.setdefault("name", self._bind)
        return self._project.task(text, **options)

    def do_coordinate(self, text: str, **options: Any) -> Handle:
        options.setdefault("name", self._bind)
        return self._project.coordinate(text, **self._options(options))

    def do_await(self, *which: str, timeout: float | None = None) -> Any:
        if which:
            return self._several(which, "await").wait(timeout)
        busy = self._project.engine.record.busy(parent=None)
        return Group.of(self._project, list(busy)).wait(timeout)

    def do_pull(self, *which: str, view: str = "report") -> str:
        if which[1:] and which[-1] in ("report", "outline", "messages"):
            which, view = which[:-1], which[-1]
        found = self._several(which, "pull")
        if isinstance(found, Group):
            return _Text("\n\n".join(f"# {one.name} ({one.id})\n{one.pull(view)}" for one in found))
        return _Text(found.pull(view))

    def do_diff(self, *which: str) -> Any:
        return self._several(which, "diff").diff()

    def do_merge(self, *which: str, **options: Any) -> Any:
        found = self._several(which, "merge")
        if options and isinstance(found, Group):
            raise ValueError("--paths and --no-commit take one instance at a time.")
        return found.merge(**options)

    def do_cancel(self, *which: str) -> None:
        found = self._several(which, "cancel")
        found.cancel()
        print(repr(found))

    def do_send(self, which: str, text: str, fresh: bool = False) -> Any:
        found = self._one(which)
        if not isinstance(found, Conversing):
            raise ValueError(f"{which} is not an instance or a task. Send to one of its instances.")
        return found.send(text, fresh=fresh)

    def do_list(self, status: list[str] | None = None) -> Any:
        kinds = self._project.engine.record.column("kind")
        everyone = Group.of(self._project, list(kinds))
        everyone.add_column("kind", list(kinds.values()))
        return everyone.where(status).df[_LISTED]

    def _requests(self, which: tuple[str, ...], everything: bool) -> list[Request]:
        requests = self._project.requests
        if which:
            by_id = {request.id: request for request in requests}
            requests = [
                r for w in which for r in ([by_id[w]] if w in by_id else self._one(w).requests)
            ]
        if not requests:
            raise Refused("There is no open request to answer.")
        if len({request.summary for request in requests}) > 1 and not everything:
            listed = "".join(f"\n  {r.id}  {headline(r.summary, 120)}" for r in requests)
            raise Refused(
                f"{counted(len(requests), 'request')} are open. Name one, or add --all:{listed}"
            )
        return requests

    def do_approve(self, *which: str, scope: Any = "once", all: bool = False) -> None:
        for request in self._requests(which, all):
            if request.approve(scope):
                print(f"Approved {request.summary}")

    def do_deny(self, *which: str, note: str | None = None, all: bool = False) -> None:
        for request in self._requests(which, all):
            if request.deny(note):
                print(f"Denied {request.summary}")

    def do_resume(self) -> Any:
        return self._project.resume() or print("Nothing was resumed.")

    def do_roles(self) -> Any:
        return self._project.roles

    def do_dashboard(self) -> Any:
        return self._project.dashboard()

    def do_config(self, *pairs: str) -> str:
        if wrong := [pair for pair in pairs if "=" not in pair]:
            raise ValueError(f"Write SETTING=VALUE, such as max_parallel=32; not {wrong[0]!r}.")
        changes = {name: _literal(text) for name, _, text in (p.partition("=") for p in pairs)}
        self._project.apply(changes)
        values = {
            name: getattr(self._project, name) for name in changes or self._project.trait_names()
        }
        lines = (f"{n} = {'(set)' if v and n in _HIDDEN else repr(v)}" for n, v in values.items())
        return _Text("\n".join(lines))


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
