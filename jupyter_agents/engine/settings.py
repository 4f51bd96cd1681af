"""A project's settings, validated and changeable while agents run."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import traitlets as t

from ..agent.model import TIERS
from ..agent.permissions import check_rule
from ..core.errors import unknown
from ..core.text import Json
from ..workspace.cluster.options import check_client
from .money.prices import check_prices

SHARED_FILE = Path(".jupyter-agents/settings.toml")
# What the dashboard shows and stores. Credentials are not among them.
STORED = (
    *("max_parallel", "model", "helper_model", "spend_limit", "daily_limit"),
    *("ask", "resume_on_open"),
)
_LIMITS = ("max_parallel", "spend_limit", "daily_limit", "token_limit", "max_turns", "time_limit")
_TRAIT = re.compile(r"The '(\w+)' trait of an? \w+ instance expected")


class BadSetting(t.TraitError, ValueError):
    """A value that a setting cannot take."""


class Texts(t.TraitType[tuple[str, ...], Any]):
    """One text or path, or several; held as a tuple, so that each change is validated."""

    default_value = ()
    info_text = "a list of strings"

    def validate(self, obj: Any, value: Any) -> tuple[str, ...]:
        try:
            return texts(self.name or "", value)
        except TypeError:
            self.error(obj, value)


def texts(name: str, value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str | os.PathLike) else () if value is None else value
    try:
        return tuple(os.fsdecode(item) for item in items)
    except TypeError:
        raise TypeError(f"{name} takes a string or a list of strings, not {value!r}.") from None


def positive(name: str, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float | None):
        raise TypeError(f"{name} takes a number, or None for no limit; not {value!r}.")
    if value is not None and not (0 < value < math.inf):
        raise ValueError(f"{name} must be above 0, or None for no limit; not {value!r}.")
    return value


class Settings(t.HasTraits):
    model = t.Unicode(None, allow_none=True, help="A model's id or a tier; default: middle.")
    helper_model = t.Unicode(None, allow_none=True, help="The model of a task's instances.")
    tiers = t.Dict(t.Unicode(), default_value=TIERS, help="The fast, middle and strong models.")
    effort = t.Enum(["low", "medium", "high", "xhigh", "max"], None, allow_none=True)
    max_parallel = t.Int(16, allow_none=True, help="Instances at once; more queue.")
    max_installed = t.Int(4, allow_none=True, help="Installed coding agents at once.")
    installed_access = Texts(help="Further paths and variables for installed agents' logins.")
    spend_limit = t.Float(20.0, allow_none=True, help="Dollars for each spawn, map, task or run.")
    daily_limit = t.Float(100.0, allow_none=True, help="Dollars a day for the whole project.")
    token_limit = t.Int(5_000_000, allow_none=True, help="spend_limit for unpriced models.")
    prices = t.Dict(help="{model: {'input': …, 'output': …}} in dollars per million tokens.")
    max_turns = t.Int(200, allow_none=True, help="Replies before an agent is stopped.")
    time_limit = t.Float(7200.0, allow_none=True, help="Seconds of work before the same.")
    ask = t.Enum(["risky", "always", "never"], "risky", help="When to ask for approval.")
    allow = Texts(help="Rules for what never asks, such as 'run_command(pytest *)'.")
    deny = Texts(help="Rules for what is always refused.")
    sandbox = t.Enum(["auto", True, False], "auto", help="True refuses to work without one.")
    link = Texts(help="Further files and folders for workspaces, such as '.env'.")
    resume_on_open = t.Bool(False, help="What Project(resume=...) sets.")
    on_request = t.Callable(None, allow_none=True, help="A function that answers requests.")
    base_url = t.Unicode(None, allow_none=True, help="Another Messages API server.")
    api_key = t.Unicode(None, allow_none=True)
    client = t.Any(None, allow_none=True, help="A client of the anthropic SDK.")
    mcp = t.Dict(allow_none=True, help="MCP servers, as under 'mcpServers' in .mcp.json.")
    cluster = t.Any(None, allow_none=True, help="A dask.distributed Client to run commands on.")
    cluster_without = Texts(help="Ignored files and folders that the workers need not have.")

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "api_key" and not isinstance(value, str | None):
            raise BadSetting("api_key takes a string.")  # without showing the value
        try:
            super().__setattr__(name, value)
        except t.TraitError as error:
            raise BadSetting(_TRAIT.sub(r"\1 takes", str(error))) from None

    def apply(self, changes: Mapping[str, Any]) -> None:
        """Make all of the changes, or none."""
        trial = Settings()
        for name, value in changes.items():
            if not self.has_trait(name):
                raise TypeError(unknown("setting", name, self.trait_names()))
            setattr(trial, name, value)
        for name in changes:
            setattr(self, name, getattr(trial, name))

    def model_id(self, name: str | None) -> str:
        name = name or self.model or "middle"
        return str(self.tiers.get(name.strip().casefold(), name))

    @t.validate(*_LIMITS, "max_installed")
    def _check_limit(self, proposal: Any) -> Any:
        return positive(proposal.trait.name, proposal.value)

    @t.validate("allow", "deny")
    def _check_rules(self, proposal: Any) -> Any:
        for rule in proposal.value:
            check_rule(rule)
        return proposal.value

    @t.validate("prices")
    def _check_prices(self, proposal: Any) -> Any:
        check_prices(proposal.value)
        return proposal.value

    @t.validate("cluster")
    def _check_cluster(self, proposal: Any) -> Any:
        if proposal.value is not None:
            check_client(proposal.value)
        return proposal.value

    @t.validate("client")
    def _check_client(self, proposal: Any) -> Any:
        client = proposal.value
        if client is not None and not (hasattr(client, "post") and hasattr(client, "messages")):
            raise TypeError("client must be one of the anthropic package's clients.")
        return client

    @t.validate("tiers")
    def _check_tiers(self, proposal: Any) -> Any:
        if wrong := proposal.value.keys() - TIERS.keys():
            raise ValueError(unknown("tier", wrong.pop(), TIERS))
        return TIERS | proposal.value


def shared_settings(root: Path) -> Json:
    """The project's committed settings. Anyone may have written them, so they can only tighten."""
    path = root / SHARED_FILE
    if not path.is_file():
        return {}
    defaults, given = Settings(), Settings()
    try:
        found = tomllib.loads(path.read_text("utf-8-sig"))
        given.apply(found)
    except (ValueError, TypeError) as error:
        raise ValueError(f"Cannot use {path}: {error}") from None

    def harmless(name: str) -> bool:
        if name in _LIMITS:
            return bool(found[name] <= getattr(defaults, name))
        return name in ("model", "helper_model", "deny") or (name, found[name]) == ("ask", "always")

    return {name: getattr(given, name) for name in found if harmless(name)}
