"""Files that get mistaken for TensorFlow's, told by their bytes, and what to do about each."""

from __future__ import annotations

import codecs
import contextlib
import re
from pathlib import Path

from pixgraph._src.core.errors import DataLossError
from pixgraph._src.storage.wire import find_field

_HEAD_SIZE = 1 << 16

_EXPORT = (
    "Make a SavedModel of it where TensorFlow is installed: "
    'keras.models.load_model(path, compile=False).export("exported"). '
    "If Keras 3 cannot read it, install tf_keras and use that in place of keras."
)
_USE_SOURCE = "If it was converted from a SavedModel or a frozen graph, load that."

_LFS_POINTER = (
    "a Git LFS pointer, not the file that it stands for. Run `git lfs pull` in its repository, "
    "or download the file itself."
)
_KERAS_H5 = f"a Keras model in HDF5 (.h5). {_EXPORT}"
_KERAS_WEIGHTS = (
    "an HDF5 (.h5) file with no model in it, such as Keras's weights. Where TensorFlow is "
    "installed, build the model with its own code, then make a SavedModel of it: "
    'model.load_weights(path); model.export("exported").'
)
_KERAS_ARCHIVE = f"a Keras model (.keras). {_EXPORT}"
_TFLITE = f"a TensorFlow Lite (TFLite) model. {_USE_SOURCE} Otherwise run it with LiteRT."
_ONNX = f"an ONNX model. {_USE_SOURCE} Otherwise run it with ONNX Runtime."
_TFJS = f"a TensorFlow.js model. {_USE_SOURCE} Otherwise run it with TensorFlow.js."
_PYTORCH = "a PyTorch file. Run it with PyTorch, or look for a TensorFlow release of the model."
_ARCHIVE = "a {} archive. Unpack it, and load what comes out."
_HTML = "an HTML page, probably saved in place of a download. Fetch the raw file that it links to."

# No message of TensorFlow's, binary or text, can start in any of these ways.
_STARTS = {
    rb"version https://(git-lfs|hawser)\.": _LFS_POINTER,
    rb"..\x00\x00TFL3": _TFLITE,
    rb"\x80[\x02-\x05](\x95.{8})?\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19": _PYTORCH,
    rb'\s*\{\s*(?="\w+"\s*:).*"(modelTopology|weightsManifest)"': _TFJS,
    rb"(?i)\s*(<!--.*?-->\s*|<\?xml[^>]*>\s*)?<(!doctype html|html|head)\b": _HTML,
    rb"\x1f\x8b\x08": _ARCHIVE.format("gzip (.tar.gz or .gz)"),
    rb"BZh[1-9]1AY&SY": _ARCHIVE.format("bzip2 (.tar.bz2 or .bz2)"),
    rb"\xfd7zXZ\x00": _ARCHIVE.format("compressed (.tar.xz or .xz)"),
}


class ForeignFileError(DataLossError, ValueError):
    """The file is of another kind. That may be the caller's mistake, or a download's."""


def refuse_foreign(path: Path) -> None:
    """Say what the file is and what to do, if `identify` knows it."""
    if kind := identify(path):
        raise ForeignFileError(None, None, f"{path} is {kind}")


def refuse_pointer(path: Path) -> None:
    """For a file that may hold anything, such as a vocabulary, where a pointer would pass."""
    if identify(path) == _LFS_POINTER:
        refuse_foreign(path)


def identify(path: Path) -> str | None:
    """Return what follows "This file is", or None for TensorFlow's files and for all else."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(_HEAD_SIZE).removeprefix(codecs.BOM_UTF8)
    except OSError:  # Whoever goes on to read it will say why.
        return None
    if head.startswith(b"\x89HDF\r\n\x1a\n"):
        is_whole = re.search(rb"(?<!top_level_)model_(config|weights)\x00", head)
        return _KERAS_H5 if is_whole else _KERAS_WEIGHTS
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _identify_zip(path)
    for start, kind in _STARTS.items():
        if re.match(start, head, re.DOTALL):
            return kind
    if _is_tar(head):
        return _ARCHIVE.format("tar")
    return _ONNX if _is_onnx(head) else None


def _identify_zip(path: Path) -> str:
    import zipfile

    with contextlib.suppress(zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
        if {"config.json", "metadata.json"} <= set(names):
            return _KERAS_ARCHIVE
        if any(name.endswith("/data.pkl") for name in names):
            return _PYTORCH
    return _ARCHIVE.format("zip")


def _is_tar(head: bytes) -> bool:
    """The mark alone could be part of a node's name, so the header's checksum must hold too."""
    if head[257:262] != b"ustar":
        return False
    total = sum(head[:148] + b" " * 8 + head[156:512])
    return head[148:156].strip(b"\0 ").lstrip(b"0") == b"%o" % total


def _is_onnx(head: bytes) -> bool:
    """It starts with a version, as a SavedModel does, but has its graph in field 7."""
    try:
        return bool(re.match(rb"\x08[\x01-\x3f]", head) and find_field(memoryview(head), 7))
    except ValueError:
        return False
