"""Files of other formats are named for what they are, and TensorFlow's own are let through."""

import io
import pickle
import tarfile
import zipfile

import pytest
from recordings import DATA

import pixgraph as pg
from pixgraph._src.storage.formats import identify, refuse_foreign

HDF5 = b"\x89HDF\r\n\x1a\n" + bytes(100)


def zipped(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "")
    return data.getvalue()


def tarred(compression):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        archive.addfile(tarfile.TarInfo("saved_model.pb"))
    return data.getvalue()


FOREIGN = [
    (HDF5 + b"model_config\0", r"Keras model in HDF5.*load_model"),
    (HDF5 + b"layer_names\0top_level_model_weights\0", "load_weights"),
    (zipped("metadata.json", "config.json", "model.weights.h5"), r"Keras model \(\.keras"),
    (b"\x1c\0\0\0TFL3\x14\0", "TensorFlow Lite"),
    (b"\x08\x07\x12\x07tf2onnx\x1a\x031.9\x28\x00\x3a\xff\xff\x7f\x0a\x05", "ONNX"),
    (zipped("net/data.pkl", "net/version"), "PyTorch"),
    (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch"),
    (b'{\n  "format": "graph-model", "modelTopology": {', r"TensorFlow\.js"),
    (zipped("saved_model.pb"), "zip archive"),
    (zipped("saved_model.pb")[:40], "zip archive"),
    *((tarred(compression), r"tar.* archive") for compression in ("", "gz", "bz2", "xz")),
    (b"\xef\xbb\xbf\n\n<!DOCTYPE html>\n<html>", "HTML"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:", "git lfs pull"),
]


@pytest.mark.parametrize(("data", "kind"), FOREIGN, ids=[kind for _, kind in FOREIGN])
def test_the_bytes_decide(data, kind, tmp_path):
    path = tmp_path / "saved_model.pb"
    path.write_bytes(data)
    with pytest.raises(ValueError, match=rf"saved_model\.pb is .*{kind}"):
        refuse_foreign(path)


def test_tensorflows_files_pass():
    paths = [
        path for folder in ("models", "files", "checkpoints") for path in (DATA / folder).rglob("*")
    ]
    assert {path.suffix for path in paths if identify(path)} == {".npz"}
    assert identify(DATA / "missing") is None


@pytest.mark.parametrize(
    "name", ["TFL3", "x" * 251 + "ustar", '"modelTopology"'.ljust(34, "x"), "<html>", "x" * 58]
)
def test_a_node_may_have_any_name(name, tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(pg.compat.v1.GraphDef(node=[{"name": name}]).SerializeToString())
    assert identify(path) is None
