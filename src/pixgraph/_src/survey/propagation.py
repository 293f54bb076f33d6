"""The shapes that follow from those of a model's inputs, through its calls and its loops.

These are hints, and never guard a kernel. So, unlike a graph's own shapes, they may take for
granted that a loop keeps the shapes of its variables.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pixgraph._src.compiler.inlining import is_call
from pixgraph._src.compiler.loops import is_back_edge, role
from pixgraph._src.compiler.prune import bodies_of, needed_nodes
from pixgraph._src.core import inference, shapes
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.inference import Known
from pixgraph._src.core.origins import Body
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor import SymbolicTensor

_DEEPEST_CALL = 20
_MOST_NODES_IN_CALLS = 200_000  # A few small functions can call each other very many times.
_TENSOR_ARRAYS = ("TensorArray", "TensorArrayV2", "TensorArrayV3")


class Propagation:
    """`known` is what is known of each tensor. `fits` is whether every node took its shapes, but
    for those under a condition, whose branches may well be written for other shapes.

    For a variable's handle or a TensorList, the shape is that of what it holds.
    """

    def __init__(self, nodes: Sequence[Operation], given: Mapping[SymbolicTensor, Known]) -> None:
        self.fits = True
        self._allowance = _MOST_NODES_IN_CALLS
        self.known = self._follow(nodes, given, 0)

    def _follow(
        self, nodes: Sequence[Operation], given: Mapping[SymbolicTensor, Known], depth: int
    ) -> dict[SymbolicTensor, Known]:
        known, conditional = dict(given), set()
        for node in nodes:
            if role(node) == "Switch" or any(x.op in conditional for x in node.inputs):
                conditional.add(node)
            inputs = [known.get(x, x._known) for x in node.inputs if not is_back_edge(x)]
            try:
                found = self._outputs(node, inputs, known, depth)
            except ValueError:
                self.fits &= node in conditional
                found = []
            for tensor, own in zip(node.outputs, found, strict=False):
                if shapes.compatible(own.shape, stated := tensor._known.shape):
                    own = own._replace(shape=shapes.merge(own.shape, stated))
                known.setdefault(tensor, own)
        return known

    def _outputs(
        self,
        node: Operation,
        inputs: Sequence[Known],
        known: Mapping[SymbolicTensor, Known],
        depth: int,
    ) -> Sequence[Known]:
        match node.type.removeprefix("Stateless"):
            case _ if is_call(node):
                return self._call(bodies_of(node, "f"), inputs, depth)
            case "If":
                branches = [*bodies_of(node, "then_branch"), *bodies_of(node, "else_branch")]
                return self._call(branches, inputs[1:], depth)
            case "Case":
                return self._call(bodies_of(node, "branches"), inputs[1:], depth)
            case "While":
                return [Known(x.shape) for x in inputs]
            case _ if role(node) == "Merge" and len(inputs) < len(node.inputs):
                return [Known(inputs[0].shape)]
            case "VarHandleOp":
                return [Known(shapes.as_shape(node._attrs["shape"]))]
            case "ReadVariableOp":
                return inputs
            case "ResourceGather" if inputs[0].shape and inputs[1].shape is not None:
                skipped = node._attrs["batch_dims"] + 1
                return [Known(inputs[1].shape + inputs[0].shape[skipped:])]
            case "TensorListReserve":
                return [Known((_count(inputs[1]),))]
            case "TensorListStack" if inputs[0].shape:
                return [_stacked(inputs[0].shape[0], node)]
            case name if name.startswith(("TensorArrayGather", "TensorArrayPack")):
                array = node.inputs[0].op
                if array.type in _TENSOR_ARRAYS and not array._attrs["dynamic_size"]:
                    return [_stacked(_count(known.get(array.inputs[0], Known())), node)]
            case name if name.startswith("TensorList"):  # Their rules expect a list to be a scalar.
                return []
        return inference.infer(OPS[node.type], node._attrs, inputs) if node.type in OPS else []

    def _call(self, bodies: Sequence[Body], arguments: Sequence[Known], depth: int) -> list[Known]:
        """Return what holds of the results, whichever of the functions is called."""
        results, fitted = [], self.fits
        for body in bodies:
            if depth == _DEEPEST_CALL or self._allowance < 0:
                return []
            nodes = needed_nodes(*body)
            self._allowance -= len(nodes)
            known = self._follow(nodes, dict(zip(body.inputs, arguments, strict=True)), depth + 1)
            results.append([known.get(x, x._known) for x in body.outputs])
        if len(bodies) > 1:
            self.fits = fitted
        return [own[0] if len(own) == 1 else _common(own) for own in zip(*results, strict=True)]


def _count(scalar: Known) -> int | None:
    return None if scalar.value is None else scalar.value.item()


def _stacked(count: int | None, node: Operation) -> Known:
    stated = node.outputs[0]._known.shape
    return Known(stated and (count, *stated[1:]))


def _common(choices: Sequence[Known]) -> Known:
    ranked = [x.shape for x in choices if x.shape is not None]
    if len(ranked) < len(choices) or len(set(map(len, ranked))) > 1:
        return Known()
    sizes = zip(*ranked, strict=True)
    return Known(tuple(own[0] if len(set(own)) == 1 else None for own in sizes))
