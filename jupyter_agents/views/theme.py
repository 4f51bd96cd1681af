"""JupyterLab's theme variables, with values for pages that lack them."""

FONT = "var(--jp-ui-font-family,system-ui,sans-serif)"
CODE = "var(--jp-code-font-family,monospace)"
TEXT = "var(--jp-ui-font-color1,currentColor)"
MUTED = "var(--jp-ui-font-color2,#757575)"
BORDER = "var(--jp-border-color1,#bdbdbd)"
PAPER = "var(--jp-layout-color1,transparent)"

_BUSY = "var(--jp-brand-color1,#1976d2)"
_GOOD = "var(--jp-success-color1,#388e3c)"
_WAITING = "var(--jp-warn-color1,#f57c00)"
_STATUS = {
    **dict.fromkeys(["planning", "running"], _BUSY),
    **dict.fromkeys(["done", "merged"], _GOOD),
    **dict.fromkeys(["needs_you", "needs_review", "interrupted"], _WAITING),
    "failed": "var(--jp-error-color1,#d32f2f)",
}


def status_colour(status: str) -> str:
    return _STATUS.get(status, BORDER)
