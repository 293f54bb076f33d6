"""What TensorFlow once wrote, and TensorFlow 2 no longer loads."""

from __future__ import annotations

import warnings

from pixgraph._src.core import dtypes, interface
from pixgraph._src.core.registry import OPS
from pixgraph._src.models import stock_ops
from pixgraph._src.models.editing import checked_attrs
from pixgraph._src.models.exporting import describe
from pixgraph._src.models.freezing import drop_updates_of_constants
from pixgraph._src.proto.graph_pb2 import NodeDef
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SignatureDef, TensorInfo


def mend(meta_graph: MetaGraphDef) -> None:
    drop_updates_of_constants(meta_graph.graph_def)
    stock_ops.rewrite_to_stock_ops(meta_graph.graph_def)
    mend_signatures(meta_graph)
    # Only Keras 2 can revive its optimisers, and without it the whole model is refused.
    if owners := [x for x in meta_graph.object_graph_def.nodes if x.slot_variables]:
        warnings.warn(
            "The optimiser's slots are no longer among the model's objects.", stacklevel=1
        )
    for owner in owners:
        owner.ClearField("slot_variables")
    describe(meta_graph)


def mend_signatures(meta_graph: MetaGraphDef) -> None:
    """TensorFlow 2 makes a function of each, which takes no tensor twice and gives no reference."""
    nodes = {node.name: node for node in meta_graph.graph_def.node}
    for key, signature in meta_graph.signature_def.items():
        _drop_repeated_inputs(key, signature)
        for info in signature.outputs.values():
            if reader := _reader_of_reference(info, nodes):
                if nodes.setdefault(reader.name, reader) is reader:
                    meta_graph.graph_def.node.append(reader)
                info.name, info.dtype = f"{reader.name}:0", reader.attr["T"].type


def _drop_repeated_inputs(key: str, signature: SignatureDef) -> None:
    first: dict[str, str] = {}
    for label in sorted(x for x in signature.inputs if signature.inputs[x].name):
        if (other := first.setdefault(signature.inputs[label].name, label)) != label:
            del signature.inputs[label]
            warnings.warn(
                f"Left out the input {label!r} of {key!r}: it is {other!r}.", stacklevel=1
            )


def _reader_of_reference(info: TensorInfo, nodes: dict[str, NodeDef]) -> NodeDef | None:
    name, _, index = info.name.partition(":")
    if (node := nodes.get(name)) is None or node.op not in OPS or not (index or "0").isdecimal():
        return None
    own, at = OPS[node.op].interface, int(index or 0)
    if not own.has_references or not any(x.is_ref for x in own.outputs[at : at + 1]):
        return None
    dtype = interface.flat_types(own.outputs, checked_attrs(node))[at]
    attrs = {"T": {"type": dtypes.to_enum(dtype)}}
    return NodeDef(name=f"{name}/as_value_{at}", op="Identity", input=[info.name], attr=attrs)  # type: ignore[arg-type]
