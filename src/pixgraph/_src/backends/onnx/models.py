"""ONNX nodes, written out as a model."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.nodes import Node
from pixgraph._src.proto.onnx_pb2 import (
    AttributeProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
)

_IR_VERSION, _OPSET = 8, 17
_MOST_INLINE_ELEMENTS = 1 << 14


class Model(NamedTuple):
    """Its inputs may have any size, and its large weights are kept out of the message."""

    message: ModelProto
    weights: dict[str, Node]


def write(inputs: Sequence[Node], outputs: Sequence[Node]) -> Model:
    message = empty("region")
    graph, weights = message.graph, {}
    ends = [nodes.apply("Identity", node) for node in outputs]  # Each needs a name of its own.
    names = {node: f"v{at}" for at, node in enumerate(reachable([*inputs, *ends]))}
    for infos, own in ((graph.input, inputs), (graph.output, ends)):
        for node in own:
            labels = [f"{names[node]}_{axis}" for axis in range(len(node.shape))]
            infos.append(declaration(names[node], node, labels))
    for node, name in names.items():
        if node.kind == "Constant":
            stored = add_constant(graph, node, name)
            if node.value.size <= _MOST_INLINE_ELEMENTS:
                stored.raw_data = node.array().tobytes()
            else:
                stored.data_location, weights[name] = TensorProto.EXTERNAL, node
                stored.external_data.add(key="location", value=name)
        elif node.kind != "Input":
            add_op(graph, node, names)
    return Model(message, weights)


def empty(name: str) -> ModelProto:
    return ModelProto(
        ir_version=_IR_VERSION, opset_import=[{"version": _OPSET}], graph={"name": name}
    )


def declaration(name: str, node: Node, sizes: Sequence[int | str]) -> ValueInfoProto:
    """Describe an input or an output, with a label for each size that may vary."""
    info = ValueInfoProto(name=name)
    tensor = info.type.tensor_type
    tensor.elem_type = nodes.element_type(node.dtype)
    tensor.shape.SetInParent()
    for size in sizes:
        if isinstance(size, str):
            tensor.shape.dim.add(dim_param=size)
        else:
            tensor.shape.dim.add(dim_value=size)
    return info


def add_constant(graph: GraphProto, node: Node, name: str) -> TensorProto:
    """Leave it to the caller to say where the elements are."""
    kind = nodes.element_type(node.dtype)
    return graph.initializer.add(name=name, dims=node.shape, data_type=kind)


def add_op(graph: GraphProto, node: Node, names: Mapping[Node, str]) -> NodeProto:
    given = ["" if x is None else names[x] for x in node.inputs]
    while not given[-1]:
        given.pop()
    attributes = [_attribute(*pair) for pair in node.attrs.items()]
    return graph.node.add(
        op_type=node.kind, input=given, output=[names[node]], attribute=attributes
    )


def reachable(ends: Sequence[Node]) -> list[Node]:
    """Return the nodes that these are made from, each after its inputs."""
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
