import datetime
import enum
import io
import itertools
import subprocess

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agents.api.template import MAX_ROWS, expand, join


def outcomes(template, rows):
    return [row["outcome"] for row in expand(template, rows, {})[1]]


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{unit price} of { n }", "2.5 of 3"),
        ("{unit price:.2f} {Größe (m²)} {7}", "2.50 {n} seven"),
        ("{{n}} {{{n}}} {{ }}", "{n} {3} { }"),
        ('Give {"a": {"b": {n}}} or {}', 'Give {"a": {"b": 3}} or {}'),
        (r"\d{2,3} ${HOME} ${n} } {", r"\d{2,3} ${HOME} $3 } {"),
    ],
)
def test_placeholders_and_literal_braces(template, filled):
    row = {"unit price": 2.5, "n": 3, "Größe (m²)": "{n}", 7: "seven"}
    assert outcomes(template, pd.DataFrame([row])) == [filled]


@pytest.mark.parametrize("template", ["{pth}", "{pth:>3}", "{Price  ($)}", "{path.__class__}"])
def test_an_unknown_column_is_refused(template):
    with pytest.raises(ValueError, match="Unknown column"):
        outcomes(template, [{"path": "a", "Price ($)": 1}])


def test_gaps_do_not_change_the_other_cells():
    frame = pd.DataFrame({"n": [1, None], "x": pd.array([0.1, 2], "float32")})
    assert outcomes("{n} {x}", frame) == ["1 0.1", "(missing) 2.0"]
    assert outcomes("{n}", [{"n": 2**60 + 1}, {}]) == [str(2**60 + 1), "(missing)"]


@pytest.mark.parametrize(
    ("template", "rows"),
    [
        ("Do {file}", ["a", "b"]),
        ("Do {}", iter("ab")),
        ("Do {file}", pd.Series(["a", "b"], name="file")),
        ("Do {file}", pd.Series(["a", "b"], index=[5, 5])),
        ("Do {file}", pd.DataFrame({"file": ["a", "b"], "n": 1}).groupby("file").sum()),
        ("Do {file}", pd.DataFrame({"file": ["a", "b"]}).itertuples()),
    ],
)
def test_kinds_of_rows(template, rows):
    assert outcomes(template, rows) == ["Do a", "Do b"]


def test_no_rows_and_wrong_rows():
    assert outcomes("{a}", []) == outcomes("{a}", pd.DataFrame({"a": []})) == []
    for rows in ("text", {"a": [1]}, 3, pd.DataFrame({"a": [1]}).groupby("a")):
        with pytest.raises(TypeError, match="map takes"):
            outcomes("{a}", rows)
    with pytest.raises(ValueError, match=f"{MAX_ROWS:,}"):
        outcomes("{a}", itertools.count())
    with pytest.raises(ValueError, match="Several columns"):
        outcomes("{a}", pd.DataFrame([[1, 2]], columns=["a", "a"]))


def test_name_and_scope():
    rows = [{"p": "my pkg", "more": ["a.py", "b.py"]}]
    options = {"name": "fix {p}", "path_scope": ["src/{p}", "{more}"], "role": "test"}
    assert expand("Go", rows, options)[1] == [
        {"outcome": "Go", "name": "fix my pkg", "path_scope": ["src/my pkg", "a.py", "b.py"]}
    ]


@pytest.mark.parametrize("cell", [None, "", []])
def test_an_empty_cell_never_widens_the_scope(cell):
    with pytest.raises(ValueError, match="path_scope of row 1"):
        expand("Go", [{"p": "a"}, {"p": cell}], {"path_scope": "{p}"})


def command(template, cell):
    return expand("Go", [{"c": cell}], {"check": template})[1][0]["check"]


shell_text = st.lists(st.sampled_from([*"a '\"`$\\;*~#=!\n(){}é", "$(echo x)"])).map("".join)


@given(shell_text)
def test_a_cell_stays_text_in_a_command(cell):
    forms = ["{c}", "'{c}'", '"{c}"', '"it\'s #{c}"', "\\'{c}", '"$(printf %s. {c})"', "'$'{c}"]
    wanted = [cell, cell, cell, f"it's #{cell}", f"'{cell}", f"{cell}.", f"${cell}"]
    line = command("printf '%s\\0' " + " ".join(forms), cell)
    printed = subprocess.run(["bash", "-c", line], capture_output=True, text=True).stdout
    assert printed.split("\0")[:-1] == wanted


@pytest.mark.parametrize(
    "template",
    [
        "echo `cat {c}`",
        "cat <<EOF\n{c}\nEOF",
        'bash -c "cat {c}"',
        "python -c 'open(\"{c}\")'",
        "eval cat {c}",
        "true # {c}",
        "echo $(( {c} ))",
    ],
)
def test_a_cell_is_refused_where_it_would_be_read_as_code(template):
    assert "src/a.py" in command(template, "src/a.py")
    with pytest.raises(ValueError, match="read as code"):
        command(template, "a\"'\n; touch x")


def test_an_argument_after_a_script_may_hold_anything():
    line = command("sh -c 'printf %s \"$0\"' {c}", "it's; $x")
    assert subprocess.check_output(line, shell=True, text=True) == "it's; $x"


def test_join_keeps_the_input_and_overwrites_nothing():
    inputs = pd.DataFrame({"name": ["x", "y"], "instance_name": [1, 2]}, index=[9, 9])
    ours = pd.DataFrame({"name": ["i", "j"], "status": ["done", "failed"]})
    joined = join(inputs, ours, [{"name": "r", "status": 1, "ok": True}, None])
    pd.testing.assert_frame_equal(joined.iloc[:, :2], inputs)
    assert joined.iloc[0].tolist()[2:] == ["r", 1, True, "i", "done"]
    assert list(joined)[2:] == [
        "returned_name",
        "returned_status",
        "ok",
        "instance_name_",
        "status",
    ]


def test_returned_columns_are_typed_and_can_be_stored():
    level = enum.Enum("Level", {"HIGH": "high"})
    first = {"n": 2**60 + 1, "ok": True, "x": 1, "day": datetime.date(2024, 1, 2)}
    first |= {"level": level.HIGH, "tags": {"a"}, "mixed": 1, "empty": {}, "big": 10**30}
    rows = [first, {"x": 0.5, "mixed": ["a"]}, None]
    joined = join(None, pd.DataFrame({"id": [*"abc"]}), rows, {"later": "boolean"})
    kinds = {"later": "b", "n": "i", "ok": "b", "x": "f", "day": "M"}
    assert {name: joined[name].dtype.kind for name in kinds} == kinds
    assert joined.query("ok").id.tolist() == ["a"]
    back = pd.read_parquet(io.BytesIO(joined.to_parquet()))
    assert (back.n[0], back.level[0], back.mixed[1]) == (2**60 + 1, "high", '["a"]')
