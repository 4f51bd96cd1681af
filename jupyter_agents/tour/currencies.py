"""The run's tour: a shop that knows one currency, and a script for a team that adds more."""

from ..testing import Request, Turn, call
from ..testing.script import Script

FILES = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "README.md": "# Shop\n\nAll prices are in dollars.\n",
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "shop/receipt.py": 'def line(item, price):\n    return f"{item}: ${price:.2f}"\n',
}

# id: role, outcome, dependencies, the file that it writes, and that file's new content
_TASKS = {
    "rates": (
        "implement",
        "Add shop/money.py with SYMBOLS and convert(dollars, currency).",
        [],
        "shop/money.py",
        'RATES = {"USD": 1.0, "EUR": 0.5}\nSYMBOLS = {"USD": "$", "EUR": "€"}\n\n\n'
        "def convert(dollars, currency):\n    return round(dollars * RATES[currency], 2)\n",
    ),
    "cart": (
        "implement",
        "Give cart.total() a currency argument, USD by default.",
        ["rates"],
        "shop/cart.py",
        "from shop.money import convert\n\n\n"
        'def total(prices, currency="USD"):\n    return convert(sum(prices), currency)\n',
    ),
    "receipt": (
        "implement",
        "Give receipt.line() a currency argument, USD by default.",
        ["rates"],
        "shop/receipt.py",
        'from shop.money import SYMBOLS, convert\n\n\ndef line(item, price, currency="USD"):\n'
        '    return f"{item}: {SYMBOLS[currency]}{convert(price, currency):.2f}"\n',
    ),
    "tests": (
        "test",
        "Test the cart and the receipt in euros.",
        ["cart", "receipt"],
        "tests/test_euros.py",
        "from shop import cart, receipt\n\n\ndef test_euros():\n"
        '    assert cart.total([2, 4], "EUR") == 3\n'
        '    assert receipt.line("tea", 2, "EUR") == "tea: €1.00"\n',
    ),
    "docs": (
        "docs",
        "Say in README.md how to choose a currency.",
        [],
        "README.md",
        '# Shop\n\nPrices are stored in dollars. Pass `currency="EUR"` to show them in euros.\n',
    ),
}


def _play(request: Request) -> Script:
    """Every brief quotes the objective, so each part is told by its first line."""
    for _, outcome, _, path, content in _TASKS.values():
        if request.opening.startswith(outcome):
            writing = Turn("", call("write_file", path=path, content=content), delay=0.6)
            return [writing, f"Wrote `{path}:1`."]
    tasks = [
        {"id": id, "role": role, "outcome": outcome, "depends_on": needs, "path_scope": [path]}
        for id, (role, outcome, needs, path, _) in _TASKS.items()
    ]
    return [call("list_files"), call("submit_result", value={"tasks": tasks}), "Five tasks."]


SCRIPTS = {"": _play}
