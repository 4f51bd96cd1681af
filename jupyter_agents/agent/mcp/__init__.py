"""Tools from Model Context Protocol servers."""

from .servers import Servers

__all__ = ["Servers"]
