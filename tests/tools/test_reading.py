import base64
import hashlib
import io
import json
import re

import pytest
from PIL import Image
from repos import write
from tool_calls import TOOLS, deny

from jupyter_agents.core.errors import ToolError


def test_the_definitions_are_small_and_keep_their_required_arguments():
    assert len(json.dumps([tool.definition for tool in TOOLS.values()])) < 5000
    assert {name: tool.schema.get("required", []) for name, tool in TOOLS.items()} == {
        "read_file": ["path"],
        "list_files": [],
        "search_files": ["pattern"],
        "ask_user": ["question"],
        "write_file": ["path", "content"],
        "edit_file": ["path", "old", "new"],
        "edit_notebook": ["path"],
        "run_command": ["command"],
    }


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (b"a\nb\n", "1\ta\n2\tb"),
        (b"a\nb", "1\ta\n2\tb"),
        (b"\xef\xbb\xbfa\r\nb\r\n", "1\ta\n2\tb"),
        (b"a\x0cb\n\n", "1\ta\x0cb\n2\t"),
        (b"caf\xe9\nb\n", "1\tcaf\ufffd\n2\tb"),
    ],
)
def test_lines_are_numbered_as_git_numbers_them(reader, repo, content, shown):
    write(repo, {"f.txt": content})
    result = reader.call("read_file", path="f.txt")
    assert result.content == shown
    digest = hashlib.sha256(content).hexdigest()
    assert result.display == {"path": "f.txt", "sha256": digest, "lines": 2}


@pytest.mark.parametrize("width", [3, 100, 20_000])
def test_pages_add_up_to_the_file(reader, repo, width):
    lines = [str(n).ljust(width, "é") for n in range(300_000 // (width + 50))]
    write(repo, {"long.txt": "\n".join(lines)})
    seen, offset = [], 1
    while offset:
        page = reader.read_file(path="long.txt", offset=offset)
        assert len(page) < 51_000
        seen += re.findall(r"(?m)^(\d+)\t(.*)$", page)
        offset = next(map(int, re.findall(r"offset=(\d+)", page)), None)
    assert seen == [(str(n), line) for n, line in enumerate(lines, 1)]


def test_odd_files_and_offsets(reader, repo):
    write(repo, {"empty": "", "binary": b"\0\1", "wide": "x" * 10**6 + "END\nnext\n"})
    assert "empty" in reader.read_file(path="empty")
    wide = reader.read_file(path="wide")
    assert len(wide) < 51_000 and "END" in wide and "offset=2" in wide
    assert reader.read_file(path="wide", offset=2, limit=1) == "2\tnext"
    for arguments, cause in [
        ({"path": "binary"}, "binary"),
        ({"path": "none.py"}, "does not exist"),
        ({"path": "a.py", "offset": 10**30}, "last line is 1"),
        ({"path": "a.py", "limit": 0}, "Invalid arguments"),
        ({}, "missing required field `path`"),
    ]:
        with pytest.raises(ToolError, match=cause):
            reader.read_file(**arguments)


def test_a_denied_read_does_not_tell_whether_the_file_exists(reader):
    reader.decide = deny
    with pytest.raises(ToolError, match="Denied"):
        reader.read_file(path=".env")


def test_a_notebook_is_read_as_cells(reader, repo):
    outputs = [
        {
            "output_type": "display_data",
            "data": {"image/png": "A" * 10**6, "text/plain": ["<Fig>"]},
        },
        {"output_type": "stream", "name": "stdout", "text": ["row\n"] * 50_000},
        {"output_type": "error", "ename": "KeyError", "evalue": "\x1b[31m'x'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "source": "# Title"},
        {"cell_type": "code", "source": ["a = 1\n", "plot(a)"], "outputs": outputs},
    ]
    write(repo, {"n.ipynb": json.dumps({"cells": cells}), "broken.ipynb": "<<<<<<< ours\n"})
    shown = reader.read_file(path="n.ipynb")
    assert shown.startswith("[cell 0: markdown]\n# Title\n[cell 1: code]\na = 1\nplot(a)\n[output]")
    assert "image/png not shown" in shown and shown.endswith("KeyError: 'x'") and len(shown) < 2000
    assert reader.read_file(path="n.ipynb", limit=1).endswith("offset=1.]")
    assert reader.read_file(path="broken.ipynb") == "1\t<<<<<<< ours"


def test_images_arrive_in_a_form_that_the_api_takes(reader, repo):
    Image.new("RGB", (20, 10), "red").save(repo / "small.PNG")
    Image.new("RGBA", (9000, 90)).save(repo / "wide.png")
    Image.new("RGB", (20, 10)).save(repo / "misnamed.png", "JPEG")
    (repo / "cut.png").write_bytes((repo / "wide.png").read_bytes()[:200])

    def source(path):
        (block,) = reader.read_file(path=path)
        return block["source"]["media_type"], base64.b64decode(block["source"]["data"])

    assert source("small.PNG") == ("image/png", (repo / "small.PNG").read_bytes())
    assert source("misnamed.png")[0] == "image/jpeg"
    assert Image.open(io.BytesIO(source("wide.png")[1])).width == 1568
    with pytest.raises(ToolError, match="damaged"):
        reader.read_file(path="cut.png")


def test_ask_user(reader):
    assert reader.ask_user(question="Which?", choices=["a", "b"]) == "the second"
    assert reader.questions == [("Which?", ["a", "b"])]
