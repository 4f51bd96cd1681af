"""The main tour: a small package with three real bugs, and a script for fixing them."""

from ..testing import Turn, call

FILES = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "prices/__init__.py": "",
    "prices/reading.py": '''\
import csv


def read_prices(text):
    """{item: price} from the text of a file with those two columns."""
    rows = csv.DictReader(text.splitlines())
    return {row["item"]: float(row["price"]) for row in rows}
''',
    "prices/stats.py": '''\
def median(values):
    """The middle value, or the mean of the middle two."""
    ordered = sorted(values)
    return ordered[len(ordered) // 2]
''',
    "prices/discounts.py": '''\
def discounted(price, percent):
    """The price with a percentage taken off, to the cent."""
    return round(price - percent / 100, 2)
''',
    "tests/test_reading.py": """\
from prices.reading import read_prices


def test_commas():
    assert read_prices("item,price\\ntea,2.5") == {"tea": 2.5}


def test_semicolons():
    assert read_prices("item;price\\ntea;2.5") == {"tea": 2.5}
""",
    "tests/test_stats.py": """\
from prices.stats import median


def test_odd():
    assert median([3, 1, 2]) == 2


def test_even():
    assert median([4, 1, 3, 2]) == 2.5
""",
    "tests/test_discounts.py": """\
from prices.discounts import discounted


def test_quarter_off():
    assert discounted(80, 25) == 60
""",
}


def _fix(module: str, finding: str, old: str, new: str, report: str, *more: Turn) -> list[Turn]:
    path, tests = f"prices/{module}.py", f"tests/test_{module}.py"
    reads = call("read_file", path=path), call("read_file", path=tests)
    return [
        Turn("I'll read the code and its tests.", *reads, deltas=8, gap=0.04),
        Turn(finding, call("edit_file", path=path, old=old, new=new), deltas=14, gap=0.05),
        Turn("Now the tests.", call("run_command", command=f"python -m pytest -q {tests}")),
        *more,
        Turn(report, deltas=16, gap=0.04),
    ]


SCRIPTS = {
    "semicolon-separated": _fix(
        "reading",
        "`DictReader` assumes commas, so a semicolon header becomes a single column.",
        "    rows = csv.DictReader(text.splitlines())\n",
        '    lines = text.splitlines()\n    delimiter = ";" if lines and ";" in lines[0] else ","\n'
        "    rows = csv.DictReader(lines, delimiter=delimiter)\n",
        "`read_prices()` now takes its delimiter from the header (`prices/reading.py:7`), so "
        "**comma and semicolon** files both work. Both tests in `tests/test_reading.py` pass.",
    ),
    "median()": _fix(
        "stats",
        "With an even count it returns the upper of the two middle values, not their mean.",
        "    return ordered[len(ordered) // 2]\n",
        "    middle = len(ordered) // 2\n    return (ordered[middle] + ordered[~middle]) / 2\n",
        "`median()` now averages the two middle values (`prices/stats.py:5`). Both tests pass.",
    ),
    "discounted()": _fix(
        "discounts",
        "It subtracts the fraction itself, not that fraction of the price.",
        "price - percent / 100",
        "price * (1 - percent / 100)",
        "`discounted()` now takes a share of the price (`prices/discounts.py:3`). Its test passes.",
        Turn(
            "You asked for pip's version from a command with the network on, which needs approval.",
            call("run_command", command="python -m pip --version", network=True),
        ),
    ),
    "Review the package": [
        Turn("", call("search_files", pattern="def ")),
        "One gap remains: `median([])` raises a bare `IndexError` (`prices/stats.py:1`).",
    ],
}
