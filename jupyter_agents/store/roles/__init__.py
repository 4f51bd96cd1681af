"""A project's roles and standing instructions, read from its Markdown files."""

from .instructions import project_instructions
from .library import Roles

__all__ = ["Roles", "project_instructions"]
