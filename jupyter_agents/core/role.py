"""A reusable kind of instance."""

from msgspec import Struct


class Role(Struct, frozen=True):
    """A reusable kind of instance, for `spawn(role=...)`. `p.roles` has the project's."""

    name: str
    description: str = ""
    instructions: str = ""
    tools: tuple[str, ...] | None = None  # None: all that the instance would have
    model: str | None = None  # a model's id or a tier
    enabled: bool = True
    read_only: bool = False
