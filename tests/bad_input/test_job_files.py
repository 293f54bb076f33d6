"""An earlier job's journal and NumPy's files, damaged."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from commands import lines, model, photo, run

import pixgraph as pg
from pixgraph._src.batch.values import read_arrays


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_line_that_is_damaged_is_done_again():
    arguments = model(), photo("a.png"), "--resume"
    run(*arguments)
    expected = lines()
    damaged = [
        '{"input": 5, "outputs": {}}',
        '{"input": "a.png", "outputs": []}',
        '{"input": "a.png", "outputs": {"same": NaN}}',
        '{"input": "a.png", "outputs": {"same": {"file": 5}}}',
        "[" * 100_000,
    ]
    Path("out/results.jsonl").write_text("\n".join(damaged))
    assert "1 ran" in run(*arguments)
    assert lines() == expected


@pytest.mark.parametrize("change", [{"job": []}, {"here": 5}, {"folders": None}])
def test_a_description_that_is_damaged(change):
    arguments = model(), photo("a.png"), "--resume"
    run(*arguments)
    path = Path("out/.pixgraph-job.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert "out does not say which model wrote it" in run(*arguments, exits=2)


def test_an_array_that_claims_a_petabyte():
    header = {"descr": "<f4", "fortran_order": False, "shape": (2**48,)}
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match=r"Cannot read x\.npy"):
        read_arrays(Path("x.npy"))


def test_an_archive_is_measured_before_it_is_unpacked():
    np.savez_compressed("x.npz", np.zeros(10**6, np.uint8))
    pg.config.set_limits(tensor_bytes=10**5)
    with pytest.raises(pg.errors.ResourceExhaustedError, match=r"x\.npz would take 1,000,128"):
        read_arrays(Path("x.npz"))


def test_an_archive_that_has_lost_its_middle():
    np.savez(file := io.BytesIO(), np.zeros(100))
    Path("x.npz").write_bytes(file.getvalue()[:100] + file.getvalue()[500:])
    with pytest.raises(ValueError, match=r"Cannot read x\.npz"):
        read_arrays(Path("x.npz"))


def test_strings_that_are_not_unicode():
    np.save("x.npy", np.array(["é"], ">U1"))
    assert read_arrays(Path("x.npy")).tolist() == ["é"]
    np.save("x.npy", np.uint32([0x110000]).view("U1"))
    with pytest.raises(ValueError, match=r"x\.npy: its strings are not Unicode"):
        read_arrays(Path("x.npy"))
