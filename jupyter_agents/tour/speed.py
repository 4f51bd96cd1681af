"""A slow function with its tests and a benchmark, and a script for four attempts at it."""

from ..testing import Turn, call

_HEAD = '''\
def close_pairs(times, gap):
    """How many pairs of the times are at most `gap` apart."""
'''
FILES = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "pairs.py": _HEAD
    + """\
    count = 0
    for i in range(len(times)):
        for j in range(len(times)):
            if i < j and abs(times[i] - times[j]) <= gap:
                count += 1
    return count
""",
    "test_pairs.py": """\
from pairs import close_pairs


def test_counts():
    assert close_pairs([], 1) == 0
    assert close_pairs([5, 1, 2, 2], 1) == 3
    assert close_pairs([3, 3, 3], 0) == 3


def test_leaves_its_input_alone():
    times = [2, 1]
    close_pairs(times, 1)
    assert times == [2, 1]
""",
    "bench.py": """\
import random
import timeit

from pairs import close_pairs

times = random.Random(0).choices(range(100_000), k=1500)
seconds = min(timeit.repeat(lambda: close_pairs(times, 500), number=1, repeat=3))
print(f"{1000 * seconds:.3f} ms")
""",
}

# By a phrase of the brief: the imports, the body, and the report.
_ATTEMPTS = {
    "tighter loops": (
        "from itertools import combinations\n\n\n",
        "    return sum(abs(a - b) <= gap for a, b in combinations(times, 2))\n",
        "It now visits each pair once (`pairs.py:6`). It is still quadratic.",
    ),
    "NumPy": (
        "import numpy as np\n\n\n",
        "    close = np.abs(np.subtract.outer(times, times)) <= gap\n"
        "    return int(np.triu(close, 1).sum())\n",
        "NumPy compares all pairs at once (`pairs.py:6`), at the cost of quadratic memory.",
    ),
    "sorting and bisect": (
        "from bisect import bisect_left\n\n\n",
        "    ordered = sorted(times)\n"
        "    return sum(i - bisect_left(ordered, t - gap) for i, t in enumerate(ordered))\n",
        "It sorts once, then finds each time's earliest partner by bisection (`pairs.py:7`).",
    ),
    "a sliding window": (
        "",
        "    ordered = sorted(times)\n"
        "    count = start = 0\n"
        "    for end, time in enumerate(ordered):\n"
        "        while time - ordered[start] > gap:\n"
        "            start += 1\n"
        "        count += end - start\n"
        "    return count\n",
        "After one sort, a window slides over the times in a single pass (`pairs.py:5-8`).",
    ),
}

SCRIPTS = {
    f"using {idea}": [
        Turn("I'll read it first.", call("read_file", path="pairs.py")),
        Turn("", call("write_file", path="pairs.py", content=imports + _HEAD + body)),
        report,
    ]
    for idea, (imports, body, report) in _ATTEMPTS.items()
}
