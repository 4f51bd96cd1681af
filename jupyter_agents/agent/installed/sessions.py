"""Opening an agent's session: its earlier one where that can go on, else a new one."""

from contextlib import suppress
from typing import NamedTuple

from acp import PROTOCOL_VERSION, schema

from ...core.errors import InstanceFailed, unknown
from ...core.text import Json
from .link import Declined, Link

Opened = schema.NewSessionResponse | schema.LoadSessionResponse


class Session(NamedTuple):
    id: str
    model: str | None
    resumable: bool
    remembers: bool  # it holds the conversation so far


async def open_session(link: Link, folder: str, earlier: str | None, model: str | None) -> Session:
    # Offered neither files nor terminals, an agent uses its own, inside the sandbox.
    greeting = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}}
    hello = await link.request("initialize", greeting, schema.InitializeResponse)
    if hello.protocol_version != PROTOCOL_VERSION:
        raise InstanceFailed(
            f"The agent speaks version {hello.protocol_version} of the protocol, and only version "
            f"{PROTOCOL_VERSION} is supported. Install another release of it."
        )
    method = _way_back(hello.agent_capabilities or schema.AgentCapabilities())
    place: Json = {"cwd": folder, "mcpServers": []}
    if earlier and method:
        with suppress(Declined):  # it has lost the session
            given = place | {"sessionId": earlier}
            loaded = await link.request(method, given, schema.LoadSessionResponse)
            return Session(earlier, await _choose(link, earlier, loaded, model), True, True)
    new = await link.request("session/new", place, schema.NewSessionResponse)
    chosen = await _choose(link, new.session_id, new, model)
    return Session(new.session_id, chosen, bool(method), False)


def _way_back(able: schema.AgentCapabilities) -> str | None:
    if able.session_capabilities and able.session_capabilities.resume:
        return "session/resume"
    return "session/load" if able.load_session else None


async def _choose(link: Link, session: str, opened: Opened, model: str | None) -> str | None:
    """Set the model, if one is wanted, and return the one in use."""
    menus = (
        o for o in opened.config_options or () if isinstance(o, schema.SessionConfigOptionSelect)
    )
    menu = next((option for option in menus if option.category == "model"), None)
    if model is None:
        return menu.current_value if menu else None
    if menu is None:
        raise InstanceFailed("This agent offers no choice of model. Spawn it without model=.")
    groups = (
        item.options if isinstance(item, schema.SessionConfigSelectGroup) else [item]
        for item in menu.options
    )
    if model not in (offered := [item.value for group in groups for item in group]):
        raise InstanceFailed(unknown("model", model, offered))
    choice = {"sessionId": session, "configId": menu.id, "value": model}
    await link.request("session/set_config_option", choice, schema.SetSessionConfigOptionResponse)
    return model
