"""A signature as a standard ONNX model, from the backend's lowering and some rules of its own."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pixgraph._src.backends.onnx import sessions
from pixgraph._src.converting.onnx import attempts, writing
from pixgraph._src.converting.onnx.inputs import inputs_of
from pixgraph._src.converting.onnx.obstacles import NotConvertibleError
from pixgraph._src.core.kernels import Array
from pixgraph._src.models.signatures import Signature
from pixgraph._src.proto.onnx_pb2 import ModelProto

__all__ = ["export", "run"]


def export(
    signature: Signature,
    settings: Mapping[str, Array],
    shapes: Mapping[str, tuple[int | None, ...]],
) -> ModelProto:
    """Convert a started model's signature, or raise a ValueError that says which flags would do.

    `settings` are the inputs that become constants, and `shapes` fix sizes that would stay open.
    """
    attempts.refuse_composites(signature)
    inputs = list(inputs_of(signature, settings, shapes))
    translation = attempts.translate(signature, inputs)
    if translation.obstacles:
        raise NotConvertibleError(attempts.explain(signature, inputs, translation))
    for predicate, subject in translation.warnings.items():
        warnings.warn(f"{subject} {predicate}.", stacklevel=2)
    return writing.write(translation.inputs, translation.outputs)


def run(path: Path, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Run a written file on ONNX Runtime as anyone would, by the keys of the signature."""
    runtime = sessions.runtime()
    options = runtime.SessionOptions()
    options.log_severity_level = sessions.FATAL_ONLY
    # ONNX Runtime's errors have no base class of their own.
    try:
        session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        results = session.run(
            None, {x.name: np.asarray(inputs[x.name]) for x in session.get_inputs()}
        )
    except Exception as error:
        raise ValueError(f"ONNX Runtime cannot run {path}: {error}") from None
    metadata = session.get_modelmeta().custom_metadata_map
    keys = [metadata.get(writing.KEY_OF + x.name, x.name) for x in session.get_outputs()]
    return dict(zip(keys, results, strict=True))
