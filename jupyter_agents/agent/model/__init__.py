"""The model client."""

from .catalog import TIERS

__all__ = ["TIERS"]
