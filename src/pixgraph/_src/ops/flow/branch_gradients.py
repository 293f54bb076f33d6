"""The gradients of conditions. Each goes back along the branch that was taken, and no other."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pixgraph._src.core import autodiff, bodies, dtypes
from pixgraph._src.core.graph import Operation, add_constant, get_default_graph
from pixgraph._src.core.graph_defs import nodes_of
from pixgraph._src.core.origins import Body
from pixgraph._src.core.registry import ops
from pixgraph._src.core.tensor import SymbolicTensor, Tensor
from pixgraph._src.ops.flow.calls import If
from pixgraph._src.ops.flow.routing import Merge, Switch

Gradients = Sequence[Tensor | None]


def _zeros(x: Tensor, like: Tensor) -> Tensor:
    """Return the gradient of an input that a branch ignores. It may be a variable's handle."""
    value = ops.ReadVariableOp(x, dtype=like.dtype) if x.dtype is dtypes.resource else x
    zeros: Tensor = ops.ZerosLike(value)
    zeros.set_shape(like.shape)
    return zeros


class _Backward(bodies.BodyGraph):
    """The gradient of one branch. It gets what that computed as further outputs of the If.

    Computing it again would draw other random numbers, and repeat updates.
    """

    def __init__(self, node: Operation, branch: str) -> None:
        super().__init__(get_default_graph())
        assert node._origin
        self._node, self._branch = node, branch
        self.forward: Body = node._origin.library.body(node._attrs[branch])
        self._outside = dict(zip(self.forward.outputs, node.outputs, strict=True))
        self._outside |= zip(self.forward.inputs, node.inputs[1:], strict=True)

    def _capture(self, tensor: Tensor) -> SymbolicTensor:
        if isinstance(tensor, SymbolicTensor) and tensor.graph is self.forward.outputs[0].graph:
            if tensor.op.type == "Const":
                return add_constant(self, tensor.op._attrs["value"], "Const")
            if tensor not in self._outside:
                self._outside[tensor] = bodies.expose(self._node, self._branch, tensor)
            tensor = self._outside[tensor]
        return super()._capture(tensor)

    def gradients(self, upstream: Gradients, wanted: Sequence[int]) -> Gradients:
        given = [
            (y, g) for y, g in zip(self.forward.outputs, upstream, strict=False) if g is not None
        ]
        targets, weights = zip(*given, strict=True)
        sources = [self.forward.inputs[at] for at in wanted]
        with self.building():
            weights = tuple(map(self._capture, weights))
            return autodiff.backpropagate(nodes_of(self.forward), targets, weights, sources)


@If.gradient("input")
def _(
    upstream: Gradients,
    condition: Tensor,
    inputs: Sequence[Tensor],
    *,
    result: Sequence[Tensor],
    varies: Callable[[Tensor], bool],
) -> Gradients:
    if not isinstance(result[0], SymbolicTensor):
        raise LookupError(
            "A tape cannot follow the condition in a stored model or a concrete function as it "
            "runs. Take the gradient inside a pg.function that makes the call."
        )
    wanted = [at for at, x in enumerate(inputs) if varies(x)]
    graphs = [_Backward(result[0].op, branch) for branch in ("then_branch", "else_branch")]
    found = zip(*(graph.gradients(upstream, wanted) for graph in graphs), strict=True)
    pairs = {at: x for at, x in zip(wanted, found, strict=True) if any(g is not None for g in x)}
    if not pairs:
        return [None] * len(inputs)
    results = []
    for side, graph in enumerate(graphs):
        with graph.building():
            results.append(
                [
                    _zeros(inputs[at], pair[1 - side]) if pair[side] is None else pair[side]
                    for at, pair in pairs.items()
                ]
            )
    shares = dict(zip(pairs, bodies.add_if(condition, graphs, results, "If"), strict=True))
    return [shares.get(at) for at in range(len(inputs))]


If.flat_in("cond")


@Merge.gradient("inputs")
def _(
    upstream: Sequence[Tensor], inputs: Sequence[Tensor], *, result: Sequence[Tensor]
) -> Gradients:
    return [Switch(upstream[0], ops.Equal(result[1], at))[1] for at in range(len(inputs))]


@Switch.gradient("data")
def _(
    upstream: Gradients, data: Tensor, pred: Tensor, *, result: Sequence[Tensor], varies: object
) -> Tensor:
    like = next(g for g in upstream if g is not None)
    sides = zip(result, upstream, strict=True)
    return Merge([_zeros(y, like) if g is None else g for y, g in sides])[0]
