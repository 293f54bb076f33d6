"""What a job reads besides images: an earlier job's journal, and NumPy's files for `--set`.

The first byte of an input says which of them the rest is.
"""

import contextlib
import io
import json
import warnings
from pathlib import Path

import numpy as np

import pixgraph as pg
from pixgraph._src.batch import journal, resuming, values
from pixgraph._src.batch.manifest import Manifest

COVERED = ["pixgraph._src.batch", "numpy.lib._format_impl", "zipfile", "json"]
JOB = {"model": "0"}
DESCRIPTION = journal.encode({"job": JOB, "folders": ["y"], "here": "..", "has_preview": False})
OUTPUTS = {"y": {"file": "y/a.png.npy"}, "z": [{"values": {"file": "y/a.png.0.npy"}}], "n": [1.5]}
LINE = json.dumps({"input": "a.png", "outputs": OUTPUTS}).encode()

warnings.simplefilter("ignore")


def seeds():
    Path("out/y").mkdir(parents=True, exist_ok=True)
    for name in ("a.png", "out/y/a.png.npy", "out/y/a.png.0.npy"):
        Path(name).write_text("something")
    yield from (b"\0" + DESCRIPTION, b"\1" + LINE)
    for array in (np.ones((2, 3), np.float32), np.array([b"a"]), np.array("a"), np.zeros(2, "i,f")):
        for write in (np.save, np.savez, np.savez_compressed):
            write(file := io.BytesIO(), array)
            yield from (bytes([how]) + file.getvalue() for how in (2, 3))


def resume(description, lines):
    Path("out/.pixgraph-job.json").write_bytes(description)
    Path("out", journal.INDEX).write_bytes(lines)
    journal.names_of_results(Path("out"))
    with contextlib.closing(Manifest()) as manifest:
        manifest.fill([Path("a.png")])
        resuming.take_over(Path("out"), JOB, manifest)


def run(data):
    how, rest = int.from_bytes(data[:1]) % 4, data[1:]
    if how < 2:
        resume(*((DESCRIPTION, rest) if how else (rest, LINE)))
    else:
        Path("x.npy").write_bytes(rest)
        values.setting("x", "x.npy", pg.TensorSpec(None, pg.float32 if how == 2 else pg.string))
