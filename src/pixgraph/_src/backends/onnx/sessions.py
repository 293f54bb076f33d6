"""Models, loaded into ONNX Runtime."""

from __future__ import annotations

import ctypes
import importlib
import os
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

from pixgraph._src.backends.onnx.models import Model
from pixgraph._src.backends.onnx.nodes import Node
from pixgraph._src.core import native
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.kernels import Array

_SKIPPED_OPTIMIZERS = [
    "Pad_Fusion",  # It has let a MaxPool ignore a border of zeros that was its largest value.
    "TransposeOptimizer",  # Layouts are settled already, and it can give a Resize one that fails.
    "TransposeOptimizer_CPUExecutionProvider",
    "QuickGeluFusion",  # Its Swish leaves the blocked layout, which costs more than it saves.
]
FATAL_ONLY = 4  # Other failures reach us as exceptions.

_sessions: weakref.WeakValueDictionary[Hashable, Session] = weakref.WeakValueDictionary()
_loading = new_lock()  # So that threads do not each make a copy of one network.


def session_for(model: Model) -> Session:
    """Inputs of other sizes mostly give an equal model on the same weights, and share a session."""
    serialized = model.message.SerializeToString()
    key = serialized, *map(_identity, model.weights.values())
    with _loading:
        if (session := _sessions.get(key)) is None:
            session = _sessions[key] = Session(serialized, model.weights)
    return session


class Session:
    def __init__(self, serialized: bytes, weights: dict[str, Node]) -> None:
        self._serialized = serialized
        self._weights = weights
        self._loaded = self._load()

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        threads, session, names = self._loaded
        if threads != native.num_threads():
            with _loading:
                if self._loaded[0] != native.num_threads():
                    self._loaded = self._load()
                _, session, names = self._loaded
        results: list[Array] = session.run(None, dict(zip(names, arrays, strict=True)))
        return results

    def _load(self) -> tuple[int, Any, list[str]]:
        ort, threads = runtime(), native.num_threads()
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = FATAL_ONLY
        # Its threads spin between layers, and sleep the moment that a run ends and ours may begin.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        arrays = [node.array() for node in self._weights.values()]
        values = list(map(ort.OrtValue.ortvalue_from_numpy, arrays))
        if values:
            options.add_external_initializers(list(self._weights), values)
        session = ort.InferenceSession(
            self._serialized,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=_SKIPPED_OPTIMIZERS,
        )
        return threads, session, [argument.name for argument in session.get_inputs()]

    def _forget_threads(self) -> None:
        """A forked child has none of them, and would wait for them for ever to free the session."""
        _, session, _ = self._loaded
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
        self._loaded = 0, None, []


def _identity(weights: Node) -> Hashable:
    """A session holds on to its weights, which never change, so their address tells them apart."""
    array, scale = weights.value, weights.scale
    return array.ctypes.data, array.strides, None if scale is None else scale.tobytes()


def runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or it reports to its makers as it starts.
    return importlib.import_module("onnxruntime")


def _after_fork() -> None:
    for session in _sessions.values():
        session._forget_threads()
    _loading.release()


# A fork waits for a load to end, or its child would get a runtime that is half imported.
os.register_at_fork(
    before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_after_fork
)
