"""Inputs that are spelt out on a command line. None of it is ever evaluated as code."""

from __future__ import annotations

import ast
import contextlib
import json
import reprlib
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, limits
from pixgraph._src.core.composite import Spec
from pixgraph._src.core.errors import OpError
from pixgraph._src.core.kernels import Array
from pixgraph._src.proto.example_pb2 import Example
from pixgraph._src.runtime.concrete import conform_parts

_FEATURE_KINDS = {float: "float_list", int: "int64_list", bool: "int64_list", bytes: "bytes_list"}


def literal(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of odd escapes, as if it were source.
            return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError(
            f"{reprlib.repr(text)} is not a Python literal, such as 0.5, True or [[1, 2]]. Code is "
            "never run, so save other arrays with numpy.save and name the file."
        ) from None


class Archive(dict[str, Array]):
    """The arrays of a .npz file."""


def read_arrays(path: Path, *, allow_pickle: bool = False, flag: str = "") -> Any:
    """Return the array of a .npy file, or an Archive. `flag` is what would allow pickles."""
    try:
        with path.open("rb") as file:
            limits.check_bytes(path.stat().st_size, f"the contents of {path}")
            found = np.load(file, allow_pickle=allow_pickle)
            if not isinstance(found, np.lib.npyio.NpzFile):
                return _checked(found)
            assert found.zip
            unpacked = sum(x.file_size for x in found.zip.infolist())
            limits.check_bytes(unpacked, f"the arrays in {path}")
            return Archive((name, _checked(x)) for name, x in found.items())
    except Exception as error:  # NumPy meets a damaged file with errors of many classes.
        if isinstance(error, OpError) or (isinstance(error, OSError) and error.filename):
            raise
        problem = str(error)
        if "pickle" in problem and not allow_pickle:
            problem = "it is not a NumPy file, or it holds a pickle, which could run any code."
            problem += f" If you trust it, pass {flag}." if flag else ""
        raise ValueError(f"Cannot read {path}: {problem}") from None


def _checked(found: Any) -> Any:
    """NumPy loads these, and fails or runs out of memory only once they are used."""
    if isinstance(found, np.ndarray):
        limits.check_bytes(found.size * max(found.itemsize, 1), "the array")
        if found.dtype.kind == "U":
            codes = np.frombuffer(found.tobytes(), f"{found.dtype.byteorder}u4")
            if codes.max(initial=0) > sys.maxunicode:
                raise ValueError("its strings are not Unicode.")
    return found


def setting(key: str, text: Any, spec: Spec) -> Any:
    """Return what `--set KEY=TEXT` stands for, having checked that it fits the input."""
    if not isinstance(text, str):  # From Python, it is the value already.
        conform_parts(text, spec, key)
        return text
    value = read_arrays(Path(text)) if text.lower().endswith(".npy") else _spelt(text, spec.dtype)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and spec.dtype.is_floating:
        value = value.astype(dtypes.to_numpy(spec.dtype))
    if spec.dtype is dtypes.bool and text in ("0", "1"):
        value = text == "1"
    conform_parts(value, spec, key)
    return value


def _spelt(text: str, dtype: dtypes.DType) -> Any:
    if dtype is dtypes.string and not text.startswith(("[", "(", "'", '"', "b'", 'b"')):
        return text.encode(errors="surrogateescape")  # The shell has taken its quotes.
    if dtype is not dtypes.string:
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)  # Which adds true, false, NaN and Infinity.
    return literal(text)


def example(features: Mapping[str, list[Any]]) -> bytes:
    """Return a serialized Example. The first value of each feature decides its kind."""
    message = Example()
    for name, values in features.items():
        try:
            if not isinstance(values, list):
                raise TypeError
            values = [x.encode() if isinstance(x, str) else x for x in values]
            kind = _FEATURE_KINDS[type(values[0])]
            getattr(message.features.feature[name], kind).value.extend(
                int(x) if isinstance(x, bool) else x for x in values
            )
        except (TypeError, ValueError, LookupError):
            raise ValueError(
                f"The feature {name!r} must be a list of one or more floats, of integers or of "
                f"strings, got {reprlib.repr(values)}."
            ) from None
    return message.SerializeToString()
