import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from repos import write

from jupyter_agents import Error
from jupyter_agents.workspace import disk
from jupyter_agents.workspace.cluster import parcels
from jupyter_agents.workspace.cluster.parcels import Delivery, Parcel, Piece, pack


def contents(folder):
    return {path: disk.read(folder, path) for path, _ in disk.walk(folder)}


def test_files_arrive_whole_in_parcels_of_bounded_size(tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "PARCEL_BYTES", 100)
    here, there = tmp_path / "here", tmp_path / "there"
    write(here, {"big": os.urandom(1050), "empty": "", "a/\udcff\n": "\r\n", "was/x": "", "f": ""})
    write(there, {"was": "a file", "f/inner": "a folder", "gone": ""})
    (here / "big").chmod(0o755)
    (here / "link").symlink_to("a")
    before, delivery = contents(there), Delivery(tmp_path / "delivery")
    for parcel in pack(here, sorted(contents(here).keys() | before.keys())):
        assert sum(len(piece.content) for piece in parcel.pieces) < 200
        delivery.add(parcel)
    assert contents(there) == before
    delivery.land(there)
    assert contents(there) == contents(here)


@pytest.mark.parametrize("path", ["../x", "/x", "a/../../x", ".git", "a/.GIT/config", "", "a\0"])
@pytest.mark.parametrize("mode", [disk.PLAIN, None])
def test_a_path_that_is_not_in_the_workspace_is_refused(tmp_path, path, mode):
    with pytest.raises(Error, match="not a path in the workspace"):
        Delivery(tmp_path / "delivery").add(Parcel([Piece(path, mode)], last=True))


def test_nothing_that_comes_back_writes_outside(tmp_path):
    outside, top = tmp_path / "outside", tmp_path / "top"
    write(outside, {"x": "mine", "data/x": "mine"})
    before = contents(outside)
    names = st.sampled_from(["x", "new", "data", "out", "..", "outside"])
    piece = st.builds(
        Piece,
        st.lists(names, min_size=1, max_size=3).map("/".join),
        st.sampled_from([disk.PLAIN, disk.LINK, None]),
        st.sampled_from([bytes(outside), bytes(outside / "x"), b"..", b"../outside"]),
        st.booleans(),
    )

    @settings(max_examples=100)
    @given(st.lists(st.lists(piece, max_size=4), max_size=3))
    def arrive(deliveries):
        disk.erase(top)
        top.mkdir()
        for name, target in {"out": outside, "data": outside / "data", "x": outside / "x"}.items():
            (top / name).symlink_to(target)
        for pieces in deliveries:
            delivery = Delivery(tmp_path / "delivery")
            for one in pieces:
                with suppress(Error, OSError):
                    delivery.add(Parcel([one], last=True))
            with suppress(OSError):
                delivery.land(top, ["data"])
        assert contents(outside) == before
        assert set(os.listdir(tmp_path)) <= {"outside", "top", "delivery"}

    arrive()
