"""Saved models of every format version, and damaged ones."""

import hashlib
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simnet as sn

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*.simnet")), ids=lambda path: path.stem)
def test_files_of_every_format_version_still_open(path):
    model, expected = sn.load(path), json.loads(path.with_suffix(".json").read_text())
    pd.testing.assert_frame_equal(model.recommend(n=2), pd.DataFrame(expected["lists"]), rtol=1e-5)
    assert model.settings.items() >= expected["settings"].items()
    assert model.data.summary() == expected["summary"]
    if "with_seen" in expected:
        lists = model.recommend([1, 2, 4], n=3, keep_seen=True)
        pd.testing.assert_frame_equal(lists, pd.DataFrame(expected["with_seen"]), rtol=1e-5)


@given(at=st.floats(0, 0.9999), flip=st.integers(1, 255), cut=st.booleans())
def test_a_damaged_model_is_refused(tmp_path, at, flip, cut):
    content = bytearray((FIXTURES / "v1-balanced.simnet").read_bytes())
    place = int(at * len(content))
    content[place] ^= flip
    (tmp_path / "m.simnet").write_bytes(content[:place] if cut else content)
    with pytest.raises(sn.InputError, match="damaged"):
        sn.load(tmp_path / "m.simnet")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "newer format version 3"),
        ({"class": "eval"}, "not a valid"),
        ({"items": [1]}, "not a valid"),
    ],
)
def test_a_newer_or_inconsistent_model_is_refused(tmp_path, change, message):
    path = tmp_path / "m.simnet"
    with zipfile.ZipFile(FIXTURES / "v1-balanced.simnet") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(
                name,
                json.dumps(json.loads(old.read(name)) | change)
                if name.endswith("json")
                else old.read(name),
            )
    path.write_bytes(path.read_bytes() + hashlib.sha256(path.read_bytes()).hexdigest().encode())
    with pytest.raises(sn.InputError, match=message):
        sn.load(path)
