"""The shapes that follow from those of a model's inputs, through its calls and its loops.

These are hints, and never guard a kernel. So, unlike a graph's own shapes, they may take for
granted that each turn of a loop is like the first.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pixgraph._src.compiler.loops import is_back_edge, role
from pixgraph._src.compiler.prune import bodies_of, is_call, needed_nodes
from pixgraph._src.core import inference, shapes
from pixgraph._src.core.errors import KERNEL_FAILURES
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.inference import Known
from pixgraph._src.core.origins import Body
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import SymbolicTensor

_DEEPEST_CALL = 20
_MOST_NODES_IN_CALLS = 200_000  # A few small functions can call each other very many times.


class Propagation:
    """`known` is what is known of each tensor, and `fits` whether each node took its shapes.

    Nodes under a condition need not fit, as a branch may well be written for other shapes.
    """

    def __init__(self, nodes: Sequence[Operation], given: Mapping[SymbolicTensor, Known]) -> None:
        self.fits = True
        self._allowance = _MOST_NODES_IN_CALLS
        self._arrays: dict[Operation, Shape] = {}  # Of each TensorArray, were it stacked.
        self.known = self._follow(nodes, given, 0)

    def _follow(
        self, nodes: Sequence[Operation], given: Mapping[SymbolicTensor, Known], depth: int
    ) -> dict[SymbolicTensor, Known]:
        known, conditional = dict(given), set()
        for node in nodes:
            if role(node) == "Switch" or any(x.op in conditional for x in node.inputs):
                conditional.add(node)
            read = [x for x in node.inputs if not (role(node) == "Merge" and is_back_edge(x))]
            inputs = [known.get(x, x._known) for x in read]
            try:
                found = self._outputs(node, inputs, depth)
            except KERNEL_FAILURES:
                self.fits &= node in conditional
                found = []
            for tensor, own in zip(node.outputs, found, strict=False):
                if shapes.compatible(own.shape, stated := tensor._known.shape):
                    own = own._replace(shape=shapes.merge(own.shape, stated))
                known.setdefault(tensor, own)
        return known

    def _outputs(self, node: Operation, inputs: Sequence[Known], depth: int) -> Sequence[Known]:
        """A variable's handle and a TensorList are given the shape of what they hold."""
        match node.type.removeprefix("Stateless"):
            case _ if is_call(node):
                return self._call(bodies_of(node, "f"), inputs, depth)
            case "If":
                branches = [*bodies_of(node, "then_branch"), *bodies_of(node, "else_branch")]
                return self._call(branches, inputs[1:], depth)
            case "Case":
                return self._call(bodies_of(node, "branches"), inputs[1:], depth)
            case "While":
                before = [Known(x.shape) for x in inputs]
                return list(
                    map(_looped, before, self._call(bodies_of(node, "body"), before, depth))
                )
            case _ if role(node) == "Merge" and len(inputs) < len(node.inputs):
                return [Known(x.shape) for x in inputs[:1]]
            case "VarHandleOp":
                return [Known(shapes.as_shape(node._attrs["shape"]))]
            case "ReadVariableOp":
                return inputs
            case "ResourceGather" if inputs[0].shape and inputs[1].shape is not None:
                return [Known(inputs[1].shape + inputs[0].shape[node._attrs["batch_dims"] + 1 :])]
            case name if name.startswith("TensorList"):
                return [Known(_list_rule(name.removeprefix("TensorList"), node, inputs))]
            case name if name.startswith("TensorArray") and name.endswith("V3"):
                return self._array_rule(name.removeprefix("TensorArray")[:-2], node, inputs)
        return inference.infer(op, node._attrs, inputs) if (op := node._op) else []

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
        if len(results) == 1:
            return results[0]
        self.fits = fitted
        return [Known(_common([x.shape for x in own])) for own in zip(*results, strict=True)]

    def _array_rule(self, action: str, node: Operation, inputs: Sequence[Known]) -> list[Known]:
        if not action:
            self._arrays[node] = (None if node._attrs["dynamic_size"] else _count(inputs[0]),)
            return []
        array = node.inputs[0].op
        while role(array) == "Enter":
            array = array.inputs[0].op
        held = self._arrays.get(array)
        if action in ("Scatter", "Write"):
            self._arrays[array] = inputs[2].shape if action == "Scatter" else _with(held, inputs[2])
        found = {"Read": _item(held), "Gather": _stacked(held, node)}
        return [Known(found[action])] if action in found else []


def _list_rule(action: str, node: Operation, inputs: Sequence[Known]) -> Shape:
    match action:
        case "Reserve":
            return (_count(inputs[1]),)
        case "FromTensor":
            return inputs[0].shape
        case "SetItem":
            return _with(inputs[0].shape, inputs[2])
        case "GetItem":
            return _item(inputs[0].shape)
        case "Stack":
            return _stacked(inputs[0].shape, node)
    return None


def _count(scalar: Known) -> int | None:
    return None if scalar.value is None else scalar.value.item()


# In these three, a list's shape of rank 1 says nothing of its items.
def _with(held: Shape, item: Known) -> Shape:
    return (held[0] if held else None, *(item.shape or ()))


def _item(held: Shape) -> Shape:
    return (held and held[1:]) or None


def _stacked(held: Shape, node: Operation) -> Shape:
    if not held or len(held) > 1:
        return held or None
    stated = node.outputs[0]._known.shape
    return stated and (*held, *stated[1:])


def _looped(before: Known, after: Known) -> Known:
    """Join the shapes of a loop's variable ahead of the first turn and after it."""
    if shapes.compatible(before.shape, after.shape):
        return Known(shapes.merge(before.shape, after.shape))
    # It has grown or, if its rank has changed, it is a list that has got its first item.
    return Known(_common([before.shape, after.shape]) or after.shape)


def _common(choices: Sequence[Shape]) -> Shape:
    ranked = [x for x in choices if x is not None]
    if len(ranked) < len(choices) or len(set(map(len, ranked))) > 1:
        return None
    return tuple(own[0] if len(set(own)) == 1 else None for own in zip(*ranked, strict=True))
