"""A translation, written as one self-contained model."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Hashable, Mapping
from typing import Any

from pixgraph._src.backends.onnx import models, nodes
from pixgraph._src.backends.onnx.nodes import Node
from pixgraph._src.backends.onnx.sizes import Size
from pixgraph._src.proto.onnx_pb2 import ModelProto

# The model's metadata has an output's key under this and its name, where the two differ.
KEY_OF = "pixgraph.key_of."
_MOST_BYTES = 2**31 - 2**24  # Protobuf's limit, less room for the nodes.


def write(inputs: Mapping[str, Node], outputs: Mapping[str, Node]) -> ModelProto:
    message = models.empty("model")
    message.producer_name = "pixgraph"
    names, taken = {node: key for key, node in inputs.items()}, {*inputs, *outputs}
    labels: dict[Size, str] = {}
    for key, node in inputs.items():
        if len(inputs) == 1 and len(node.shape) == 4 and isinstance(node.shape[0], Size):
            labels[node.shape[0]] = "batch"
        message.graph.input.append(models.declaration(key, node, _sizes(key, node, labels)))
    _add_nodes(message, models.reachable(list(outputs.values())), names, taken)
    for key, node in outputs.items():
        name = key
        if node is not inputs.get(key):
            name = _unique(f"{key}_output", taken) if key in inputs else key
            end = nodes.apply("Identity", node)
            models.add_op(message.graph, end, {node: names[node], end: name})
        if name != key:
            warnings.warn(
                f"The output {key!r} is named {name!r}, as an input has its key.", stacklevel=3
            )
            message.metadata_props.add(key=KEY_OF + name, value=key)
        message.graph.output.append(models.declaration(name, node, _sizes(name, node, labels)))
    return message


def _add_nodes(
    message: ModelProto, needed: list[Node], names: dict[Node, str], taken: set[str]
) -> None:
    """Equal nodes are written once."""
    written: dict[Hashable, str] = {}
    room = _MOST_BYTES
    for node in (x for x in needed if x.kind != "Input"):
        operands = [None if x is None else names[x] for x in node.inputs]
        array: Any = node.array() if node.kind == "Constant" else None
        if array is not None:
            identity: Hashable = array.dtype, array.shape, hashlib.blake2b(array.ravel()).digest()
        else:
            identity = (
                node if node.kind.startswith("Random") else (node.kind, *operands, repr(node.attrs))
            )
        if node.kind == "Identity" or identity in written:
            names[node] = written.get(identity) or str(operands[0])
            continue
        name = names[node] = written[identity] = _unique(f"{node.kind}_{len(written)}", taken)
        if array is None:
            op = models.add_op(message.graph, node, names)
            op.name = name
            if node.kind == "TopK":  # The node stands for its second output, the indices.
                op.output.insert(0, _unique(f"{name}_values", taken))
        elif (room := room - array.nbytes) < 0:
            raise ValueError(
                "The weights take more than the 2 GB that one ONNX file can hold. "
                "Convert the model in parts, with --input and --output."
            )
        else:
            models.add_constant(message.graph, node, name).raw_data = array.tobytes()


def _sizes(name: str, node: Node, labels: dict[Size, str]) -> list[int | str]:
    """Open sizes share a label only where they are always equal."""
    return [
        labels.setdefault(size, f"{name}_{axis}") if isinstance(size, Size) else size
        for axis, size in enumerate(node.shape)
    ]


def _unique(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name
