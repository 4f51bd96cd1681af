import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

from jupyter_agents.workspace.kernels.data import send

IN_A_KERNEL = """
import dataclasses, enum, os, pathlib, sys
import pandas as pd
from jupyter_agents.workspace.kernels.data import send
exec(compile('''
class Colour(enum.Enum):
    RED = 1
@dataclasses.dataclass
class Config:
    tags: set
    def size(self):
        return len(self.tags)
def double(x):
    return 2 * x if x not in {"a", "b", "c"} else x
''', f"/tmp/ipykernel_{os.getpid()}/1.py", "exec"))
frame = pd.DataFrame({"a": ["x", None], "b": pd.to_datetime(["2024", "2025"]), "c": [{1}, [2]]})
objects = dict(frame=frame, config=Config(set("abcdef")), double=double, colour=Colour.RED)
print(*(datum.file for datum in send(objects, pathlib.Path(sys.argv[1]))), sep="\\n")
"""


def test_equal_data_has_one_name_in_every_kernel(tmp_path):
    run = [sys.executable, "-c", IN_A_KERNEL, tmp_path]
    first, second = (subprocess.check_output(run, text=True).split() for _ in range(2))
    assert first == second
    assert len(list(tmp_path.iterdir())) == 4


def test_equal_frames_are_stored_once_and_any_change_is_seen(tmp_path):
    frame = pd.DataFrame({"a": np.arange(5000.0), "text": "x"})
    frame["b"] = frame.a * 2
    assert send({"df": frame}, tmp_path) == send({"df": frame.copy()}, tmp_path)
    edited = frame.copy()
    edited.loc[4321, "b"] = -1
    others = [edited, frame.rename(columns={"a": "z"}), frame.astype({"a": int}), frame[::-1]]
    for other in others:
        send({"df": other}, tmp_path)
    assert len(list(tmp_path.iterdir())) == 1 + len(others)


def test_a_slice_carries_only_its_own_rows(tmp_path):
    frame = pd.DataFrame({"text": ["public"] * 3 + ["private"] * 1000})
    send({"df": frame.head(3)}, tmp_path)
    assert b"private" not in next(tmp_path.iterdir()).read_bytes()


def test_descriptions_are_brief(tmp_path):
    wide = pd.DataFrame("long " * 20, index=range(2000), columns=range(300))
    objects = {"wide": wide, "array": np.zeros((3, 4)), "items": [*range(10**5)], "x": object()}
    described = [datum.description for datum in send(objects, tmp_path)]
    assert "2,000 rows x 300 columns" in described[0]
    assert described[1] == "ndarray, shape (3, 4), dtype float64"
    assert "100,000" in described[2]
    assert "0x" not in described[3]
    assert max(map(len, described)) < 3200


def test_what_cannot_be_sent_is_refused_by_name(tmp_path):
    with pytest.raises(TypeError, match="'guard' cannot be sent"):
        send({"fine": 1, "guard": [threading.Lock()]}, tmp_path)
    with pytest.raises(ValueError, match="'my data'"):
        send({"my data": 1}, tmp_path)
    with pytest.raises(TypeError, match="names and objects"):
        send(pd.DataFrame({"a": [1]}), tmp_path)
    assert not list(tmp_path.iterdir())
