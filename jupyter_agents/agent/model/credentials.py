"""Which server to ask, and with which key. The SDK is imported only to look for a profile."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ...core.errors import Refused
from .catalog import SCRIPTED_PATH

NO_KEY = "no-key-needed"  # the SDK insists on one
_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_MISSING = (
    "No credentials for a model were found. Set ANTHROPIC_API_KEY or pass api_key= to Project; "
    "pass base_url= for a local server; or pass client= for Bedrock, Vertex or Foundry. "
    "To try things out with no model, see jupyter_agents.testing."
)


@dataclass(frozen=True)
class Access:
    url: str | None  # None: the SDK's choice
    key: str | None = field(repr=False)  # None: the SDK's own search, which will succeed

    def __post_init__(self) -> None:
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise Refused("The API key holds a line break or an odd character. Copy it again.")

    @property
    def local(self) -> bool:
        return urlsplit(self.url or "").hostname in ("127.0.0.1", "localhost", "::1")

    @property
    def scripted(self) -> bool:
        return self.local and urlsplit(self.url or "").path.rstrip("/") == SCRIPTED_PATH


def find_access(base_url: str | None, api_key: str | None) -> Access:
    usual = os.environ.get("ANTHROPIC_BASE_URL") or None
    url = base_url or usual
    if url and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
        raise Refused("base_url must be a URL, such as 'http://127.0.0.1:8080'.")
    # The SDK adds /v1 itself, though local servers print their address with it.
    plain = url and url.rstrip("/").removesuffix("/v1")
    if api_key and api_key.strip():
        return Access(plain, api_key.strip())
    if url and url != usual and urlsplit(url).scheme == "http":
        return Access(plain, NO_KEY)  # the user's own key is not for any server that they try
    if key := os.environ.get("ANTHROPIC_API_KEY", "").strip():
        return Access(plain, key)
    if os.environ.get("ANTHROPIC_AUTH_TOKEN") or _has_profile():
        return Access(plain, None)
    if url:
        return Access(plain, NO_KEY)
    raise Refused(_MISSING)


def environment() -> list[str | None]:
    """The variables that `find_access` goes by."""
    return [os.environ.get(name) for name in ("ANTHROPIC_BASE_URL", *_VARIABLES)]


def secrets_of(*holders: object) -> list[str]:
    """The keys that an error's text must not repeat."""
    names = ("key", "api_key", "auth_token", "access_token", "aws_secret_key", "aws_session_token")
    found = [getattr(holder, name, None) for holder in holders for name in names]
    found += [os.environ.get(name) for name in _VARIABLES]
    return [text.strip() for text in found if isinstance(text, str) and len(text.strip()) >= 8]


def _has_profile() -> bool:
    import anthropic

    try:
        with anthropic.Anthropic() as client:
            return client.credentials is not None
    except anthropic.AnthropicError as error:
        raise Refused(f"{_MISSING} (The SDK found no usable profile: {error})") from None
