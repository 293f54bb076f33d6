"""ONNX nodes, written out as a model."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.nodes import Node
from pixgraph._src.proto.onnx_pb2 import AttributeProto, ModelProto, TensorProto

_IR_VERSION, _OPSET = 8, 17
_ELEMENTS = {"float32": TensorProto.FLOAT, "int64": TensorProto.INT64, "bool": TensorProto.BOOL}
_MOST_INLINE_ELEMENTS = 1 << 14


class Model(NamedTuple):
    """Its inputs may have any size, and its large weights are kept out of the message."""

    message: ModelProto
    weights: dict[str, Node]


def write(inputs: Sequence[Node], outputs: Sequence[Node]) -> Model:
    message = ModelProto(ir_version=_IR_VERSION, opset_import=[{"version": _OPSET}])
    graph, weights = message.graph, {}
    graph.name = "region"
    ends = [nodes.apply("Identity", node) for node in outputs]  # Each needs a name of its own.
    names = {node: f"v{at}" for at, node in enumerate(_reachable([*inputs, *ends]))}
    for infos, own in ((graph.input, inputs), (graph.output, ends)):
        for node in own:
            tensor = infos.add(name=names[node]).type.tensor_type
            tensor.elem_type = _ELEMENTS[node.dtype.name]
            tensor.shape.SetInParent()
            for axis in range(len(node.shape)):
                tensor.shape.dim.add(dim_param=f"{names[node]}_{axis}")
    for node, name in names.items():
        if node.kind == "Constant":
            stored = graph.initializer.add(
                name=name, dims=node.shape, data_type=_ELEMENTS[node.dtype.name]
            )
            if node.value.size <= _MOST_INLINE_ELEMENTS:
                stored.raw_data = node.array().tobytes()
            else:
                stored.data_location, weights[name] = TensorProto.EXTERNAL, node
                stored.external_data.add(key="location", value=name)
        elif node.kind != "Input":
            given = ["" if x is None else names[x] for x in node.inputs]
            while not given[-1]:
                given.pop()
            attributes = [_attribute(*pair) for pair in node.attrs.items()]
            graph.node.add(op_type=node.kind, input=given, output=[name], attribute=attributes)
    return Model(message, weights)


def _reachable(ends: Sequence[Node]) -> list[Node]:
    found, waiting = set(ends), list(ends)
    while waiting:
        new = {node for node in waiting.pop().inputs if node is not None} - found
        found |= new
        waiting += new
    return sorted(found, key=operator.attrgetter("number"))


def _attribute(name: str, value: Any) -> AttributeProto:
    if isinstance(value, str):
        return AttributeProto(name=name, type=AttributeProto.STRING, s=value.encode())
    if isinstance(value, float):
        return AttributeProto(name=name, type=AttributeProto.FLOAT, f=value)
    if np.ndim(value):
        return AttributeProto(name=name, type=AttributeProto.INTS, ints=value)
    return AttributeProto(name=name, type=AttributeProto.INT, i=value)
