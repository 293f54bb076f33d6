"""Making SignatureDefs: what a SavedModel's callers know its inputs and outputs by."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pixgraph._src.core import composite, dtypes
from pixgraph._src.core.composite import RaggedTensor, RaggedTensorSpec, SparseTensor
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.models.structures import encode_spec
from pixgraph._src.proto.meta_graph_pb2 import SignatureDef, TensorInfo
from pixgraph._src.runtime.variables import GraphVariable
from pixgraph._src.storage.messages import own_copy

PREDICT_METHOD_NAME = "tensorflow/serving/predict"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"
PREDICT_INPUTS = CLASSIFY_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES = "classes"
CLASSIFY_OUTPUT_SCORES = "scores"

_STRING, _FLOAT = dtypes.to_enum(dtypes.string), dtypes.to_enum(dtypes.float32)
# The dtype that a server wants under each key.
_FIXED_FORMS = {
    CLASSIFY_METHOD_NAME: {CLASSIFY_OUTPUT_CLASSES: _STRING, CLASSIFY_OUTPUT_SCORES: _FLOAT},
    REGRESS_METHOD_NAME: {REGRESS_OUTPUTS: _FLOAT},
}


def build_tensor_info(tensor: Any) -> TensorInfo:
    """Describe a dense, sparse or ragged tensor of a graph, for a signature."""
    if isinstance(tensor, GraphVariable):
        tensor = tensor._as_graph_element()
    if isinstance(tensor, RaggedTensor):
        spec = RaggedTensorSpec(
            tensor.shape, tensor.dtype, tensor.ragged_rank, tensor.row_splits.dtype
        )
        parts = list(map(build_tensor_info, composite.split(spec, tensor)))
        return TensorInfo(composite_tensor={"type_spec": encode_spec(spec), "components": parts})
    if isinstance(tensor, SparseTensor):
        names = {
            f"{part}_tensor_name": build_tensor_info(getattr(tensor, part)).name
            for part in ("indices", "values", "dense_shape")
        }
        info = TensorInfo(coo_sparse=names)
    elif isinstance(tensor, SymbolicTensor):
        info = TensorInfo(name=tensor.name)
    else:
        hint = "Pass one of its outputs." if isinstance(tensor, Operation) else "See also pg.save."
        raise TypeError(f"A signature takes tensors of a graph, got {tensor!r}. {hint}")
    info.dtype = dtypes.to_enum(tensor.dtype)
    info.tensor_shape.CopyFrom(tensor.shape.as_proto())
    return info


def build_signature_def(
    inputs: Mapping[str, TensorInfo] | None = None,
    outputs: Mapping[str, TensorInfo] | None = None,
    method_name: str | None = None,
) -> SignatureDef:
    """Return a signature of what `build_tensor_info` gave."""
    sides = [
        {key: own_copy(x, TensorInfo) for key, x in (own or {}).items()}
        for own in (inputs, outputs)
    ]
    return SignatureDef(inputs=sides[0], outputs=sides[1], method_name=method_name)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> SignatureDef:
    """Return a signature from any tensors to any others, each under a key of your choice."""
    if not all(isinstance(side, Mapping) and side for side in (inputs, outputs)):
        raise ValueError(
            "A signature needs a dict of inputs and one of outputs, and neither empty."
        )
    return _of_tensors(inputs, outputs, PREDICT_METHOD_NAME)


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> SignatureDef:
    """Return a signature from serialized Examples to strings, float32 scores or both."""
    outputs = {CLASSIFY_OUTPUT_CLASSES: classes, CLASSIFY_OUTPUT_SCORES: scores}
    return _of_examples(examples, outputs, CLASSIFY_METHOD_NAME)


def regression_signature_def(examples: Any, predictions: Any) -> SignatureDef:
    """Return a signature from serialized Examples to float32 predictions."""
    return _of_examples(examples, {REGRESS_OUTPUTS: predictions}, REGRESS_METHOD_NAME)


def is_valid_signature(signature_def: SignatureDef | None) -> bool:
    """Tell whether TensorFlow Serving would take it, for predicting, classifying or regressing."""
    if signature_def is None or not (signature_def.inputs and signature_def.outputs):
        return False
    if (form := _FIXED_FORMS.get(signature_def.method_name)) is None:
        return signature_def.method_name == PREDICT_METHOD_NAME
    takes = {key: x.dtype for key, x in signature_def.inputs.items()}
    gives = {key: x.dtype for key, x in signature_def.outputs.items()}
    return takes == {CLASSIFY_INPUTS: _STRING} and gives.items() <= form.items()


def _of_tensors(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method: str) -> SignatureDef:
    sides = [{key: build_tensor_info(x) for key, x in own.items()} for own in (inputs, outputs)]
    return build_signature_def(sides[0], sides[1], method)


def _of_examples(examples: Any, outputs: Mapping[str, Any], method: str) -> SignatureDef:
    given = {key: x for key, x in outputs.items() if x is not None}
    if examples is not None and is_valid_signature(
        signature := _of_tensors({CLASSIFY_INPUTS: examples}, given, method)
    ):
        return signature
    wanted = " or ".join(
        f"{dtypes.as_dtype(x).name} {key}" for key, x in _FIXED_FORMS[method].items()
    )
    got = {key: getattr(x, "dtype", x) for key, x in {"examples": examples, **outputs}.items()}
    raise ValueError(f"This signature takes string examples and gives {wanted}, got {got}.")
