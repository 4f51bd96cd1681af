"""The model client: one reply at a time, streamed, cached, metered and retried."""

from .catalog import TIERS
from .client import Listener, Model
from .conversation import Conversation
from .faults import ContextFull, ModelError
from .metering import Listing, Meter, Usage
from .stream import Reply

__all__ = [
    "TIERS",
    "ContextFull",
    "Conversation",
    "Listener",
    "Listing",
    "Meter",
    "Model",
    "ModelError",
    "Reply",
    "Usage",
]
