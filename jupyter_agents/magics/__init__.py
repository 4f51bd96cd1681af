"""`%agents` and `%%agents`. Each verb is a thin call of the Python API."""

from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from .completion import matcher
from .lines import one_percent_cell
from .parser import HELP, parse


def register(shell: Any) -> None:
    @no_var_expand
    def agents(line: str, cell: str | None = None) -> Any:
        from .verbs import perform

        try:
            if arguments := parse(line, cell or ""):
                return perform(arguments, shell.user_ns)
        except (ValueError, TypeError, KeyError) as error:
            # Shown as one line, with no traceback.
            raise UsageError(error.args[0] if isinstance(error, KeyError) else str(error)) from None
        return None

    agents.__doc__ = HELP
    shell.register_magic_function(agents, "line_cell", "agents")
    if one_percent_cell not in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.append(one_percent_cell)
        shell.Completer.custom_matchers.append(matcher(shell))
