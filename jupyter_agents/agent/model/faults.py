"""What can go wrong with a request, and whether to try again."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ...core.errors import Error

# The status that an error in mid-stream would have had at the start.
_STATUSES = {
    "invalid_request_error": 400, "authentication_error": 401, "billing_error": 402,
    "permission_error": 403, "not_found_error": 404, "request_too_large": 413,
    "rate_limit_error": 429, "overloaded_error": 529,
    "validationException": 400, "throttlingException": 429,  # Bedrock's
}  # fmt: skip
_NO_MONEY = re.compile(r"spend.limit|credit balance|usage limits", re.IGNORECASE)
_TOO_LONG = re.compile(r"(prompt|input) is too long|context.(limit|length|size|window)", re.I)
_ADVICE = {
    401: "The API key was refused. Set ANTHROPIC_API_KEY, or pass api_key=, then call retry().",
    402: "The account has no money left. Add credit or raise its limit, then call retry().",
    403: "These credentials may not use this model. Check their permissions, or choose another.",
    404: "The model is unknown. Check model= (such as 'fast', 'middle' or 'strong') and base_url=.",
}
_PASSING = {429: "Rate limited (429)", 529: "The API is overloaded (529)"}


class ModelError(Error):
    """No reply can be had. If `fatal`, no sibling will get one either."""

    def __init__(self, message: str, *, fatal: bool = False) -> None:
        super().__init__(message)
        self.fatal = fatal


class ContextFull(ModelError):
    """The conversation no longer fits in a request."""


class Fault(Exception):
    """A failure that may pass."""

    def __init__(
        self, reason: str, detail: str = "", *, status: int | None = None, wait: float | None = None
    ) -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason, self.status, self.wait = reason, status, wait


class Garbled(Fault):
    def __init__(self) -> None:
        super().__init__("The reply was garbled")


class Stalled(Fault):
    """The server went silent."""


class Unreachable(Fault):
    """The connection failed."""


def from_error(status: int, body: object, headers: Mapping[str, str] | None = None) -> Exception:
    """The meaning of an error response, or of an error event in a stream of status 200."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}
    detail = str(fields.get("message") or error or "no details")
    if status == 200:
        status = _STATUSES.get(str(fields.get("type")), 500)
    said = f"The server said ({status}): {detail}"
    if status in (400, 429) and _NO_MONEY.search(str(error)):
        status = 402
    if status in _ADVICE:
        return ModelError(f"{_ADVICE[status]} {said}", fatal=True)
    if status == 413 or (status in (400, 500) and _TOO_LONG.search(detail)):
        return ContextFull(f"The conversation is too long for the model. {said}")
    if status in (408, 409, 429) or status >= 500:
        reason = _PASSING.get(status, f"The API failed ({status})")
        return Fault(reason, detail, status=status, wait=_retry_after(headers or {}))
    return ModelError(f"The request was refused. {said}")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
