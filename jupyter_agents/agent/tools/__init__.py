"""The tools that models see, one to a file."""

from .ask_user import ask_user
from .edit_file import edit_file
from .edit_notebook import edit_notebook
from .list_files import list_files
from .read_file import read_file
from .run_command import run_command
from .search_files import search_files
from .write_file import write_file

READ = (read_file, list_files, search_files, ask_user)
WRITE = (write_file, edit_file, edit_notebook)
EDITS = tuple(tool.name for tool in WRITE)

__all__ = ["EDITS", "READ", "WRITE", "run_command"]
