"""The two ways to ask for gradients: a tape of what ran, and a graph of what will."""

from __future__ import annotations

import contextlib
import enum
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from pixgraph._src.core import autodiff, context, dtypes, nest
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.graph import Operation, graph_for
from pixgraph._src.core.tensor import SymbolicTensor, Tensor
from pixgraph._src.opgen import generated_ops as ops
from pixgraph._src.runtime.variables import Variable

_READERS_OF_VARIABLES = frozenset(("ReadVariableOp", "ResourceGather", "If", "While"))


class UnconnectedGradients(enum.Enum):
    """What to return for a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


class GradientTape:
    """Records the ops that run on watched tensors, to differentiate them afterwards.

    A tape gives one set of gradients, unless it is `persistent`. An outer tape records an inner
    one's `gradient`, which gives second derivatives. Trainable variables are watched as
    they are read, unless `watch_accessed_variables` is false.

    >>> x = pg.constant([1.0, 3.0])
    >>> with pg.GradientTape() as tape:
    ...     tape.watch(x)
    ...     loss = pg.reduce_sum(x * x)
    >>> tape.gradient(loss, x).numpy().tolist()
    [2.0, 6.0]
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent = persistent
        self._watches_variables = watch_accessed_variables
        self.reset()

    def reset(self) -> None:
        """Forget all that was watched and recorded."""
        self._steps: list[context.Step] = []
        self._varying: dict[int, Tensor] = {}  # Holding a tensor keeps its identity its own.
        self._named: set[int] = set()  # What `watch` was given.
        self._spent = False

    def __enter__(self) -> Self:
        if self._record in context.thread.tapes:
            raise ValueError("This tape is recording already.")
        context.thread.tapes.append(self._record)
        return self

    def __exit__(self, *_: object) -> None:
        context.thread.tapes.remove(self._record)

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Leave the ops in a `with` block off the tape."""
        if self._record not in context.thread.tapes:
            raise RuntimeError("This tape is not recording.")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def watch(self, tensor: Any) -> None:
        """Record what is computed from a tensor, or from each in a list, tuple or dict."""
        for leaf in _leaves(tensor, "what is watched"):
            if autodiff.has_gradient(leaf):
                self._varying[key := autodiff.identity_of(_source(leaf))] = _source(leaf)
                self._named.add(key)
            else:
                message = f"A tensor of {leaf.dtype.name} has no gradient. Cast it to a float type."
                warnings.warn(message, stacklevel=2)

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
    ) -> Any:
        """Return the gradient of the sum of `target`, in the structure of `sources`.

        `output_gradients` weighs the elements of each target. A source that was not watched, or
        that the target does not depend on, gets None.
        """
        if self._spent:
            raise RuntimeError("This tape has been used. Make it with persistent=True to reuse it.")
        unconnected = UnconnectedGradients(unconnected_gradients)
        targets, wanted = _leaves(target, "target"), _leaves(sources, "sources")
        if isinstance(target, Tensor) and _is_boxed(output_gradients):
            (output_gradients,) = output_gradients
        upstream = _upstream(target, output_gradients)
        steps = self._steps.copy()
        watched = [x for x in wanted if self._has_watched(x)]
        if not self._persistent:
            self.reset()
            self._spent = True
        found = _backpropagate(steps, targets, upstream, watched)
        by_source = dict(zip(map(id, watched), found, strict=True))
        return nest.map_leaves(lambda x: _settle(by_source.get(id(x)), x, unconnected), sources)

    def _has_watched(self, source: Any) -> bool:
        is_frozen = isinstance(source, Variable) and not source.trainable
        watched = self._named if is_frozen else self._varying
        return autodiff.identity_of(_source(source)) in watched and autodiff.has_gradient(source)

    def _record(self, step: context.Step) -> None:
        if self._watches_variables and step.type in _READERS_OF_VARIABLES:
            handles = (x for x in step.inputs if x.dtype is dtypes.resource)
            self._varying.update((autodiff.identity_of(x), x) for x in handles)
        if moved := autodiff.carriers(step, self._varying):
            self._varying.update((autodiff.identity_of(y), y) for y in moved)
            self._steps.append(step)


def gradients_v1(
    ys: Tensor | Sequence[Tensor],
    xs: Tensor | Variable | Sequence[Tensor | Variable],
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: object = None,
    stop_gradients: Tensor | Sequence[Tensor] | None = None,
    unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
) -> list[Any]:
    """Add nodes for the gradient of the sum of `ys`, and return it for each of `xs`.

    `grad_ys` weighs the elements of each y, and `stop_gradients` are taken as constants. The
    arguments about placement, gating and aggregation have no effect.

    >>> tf = pg.compat.v1
    >>> with tf.Graph().as_default(), tf.Session():
    ...     x = tf.placeholder(tf.float32)
    ...     tf.gradients(x * x, x)[0].eval({x: [1, 3]}).tolist()
    [2.0, 6.0]
    """
    targets, sources = _leaves(ys, "ys"), _leaves(xs, "xs")
    ends = [y.value() if isinstance(y, Variable) else y for y in targets]
    if not all(isinstance(y, SymbolicTensor) for y in ends):
        raise RuntimeError("gradients() works on a graph. Use pg.GradientTape on concrete tensors.")
    unconnected = UnconnectedGradients(unconnected_gradients)
    stops = [] if stop_gradients is None else _leaves(stop_gradients, "stop_gradients")
    graph = graph_for(ends)
    with graph.as_default(), graph.name_scope(name):
        upstream = _upstream(
            targets, grad_ys if isinstance(grad_ys, list | tuple | None) else [grad_ys]
        )
        found = _backpropagate(_ancestors(ends), targets, upstream, sources, stops)
        return [_settle(g, x, unconnected) for g, x in zip(found, sources, strict=True)]


def gradients(
    ys: Tensor | Sequence[Tensor],
    xs: Tensor | Variable | Sequence[Tensor | Variable],
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: object = None,
    stop_gradients: Tensor | Sequence[Tensor] | None = None,
    unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
) -> list[Any]:
    """As `pg.compat.v1.gradients`, for use inside a `pg.function`."""
    return gradients_v1(
        ys,
        xs,
        grad_ys,
        name,
        stop_gradients=stop_gradients,
        unconnected_gradients=unconnected_gradients,
    )


def _source(leaf: Tensor | Variable) -> Tensor:
    """A variable's gradient is that of its handle, at which all its reads meet."""
    return leaf.handle if isinstance(leaf, Variable) else leaf


def _backpropagate(
    steps: Sequence[context.Step],
    targets: Sequence[Any],
    upstream: Sequence[Tensor | None],
    sources: Sequence[Any],
    stops: Sequence[Any] = (),
) -> list[Tensor | None]:
    """As `autodiff.backpropagate`, with variables among the tensors."""
    weights = [
        ops.ones_like(y) if given is None and isinstance(y, Variable) else given
        for y, given in zip(targets, upstream, strict=True)
    ]
    ys, xs, fixed = (list(map(_source, own)) for own in (targets, sources, stops))
    return autodiff.backpropagate(steps, ys, weights, xs, fixed)


def _leaves(structure: Any, role: str) -> list[Any]:
    leaves = nest.leaves(structure)
    for leaf in leaves:
        if not isinstance(leaf, Tensor | Variable):
            raise ValueError(
                f"{role} must be tensors, got a {type(leaf).__name__}. "
                "Use pg.convert_to_tensor first, and compute with its result."
            )
    return leaves


def _is_boxed(weights: Any) -> bool:
    """TensorFlow takes the weights of a lone target in a list of one too."""
    return (
        isinstance(weights, list | tuple) and len(weights) == 1 and not isinstance(weights[0], list)
    )


def _upstream(target: Any, given: Any) -> list[Tensor | None]:
    """Return the weights for each tensor in `target`, from a structure like it."""
    if given is None:
        return [None] * len(nest.leaves(target))
    if isinstance(target, Tensor | Variable):
        return [ops.broadcast_to(convert_to_tensor(given, target.dtype), ops.shape(target))]
    if len(given) != len(target):
        raise ValueError(f"There are {len(target)} targets, and weights for {len(given)}.")
    keys = target if isinstance(target, Mapping) else range(len(target))
    return [weights for key in keys for weights in _upstream(target[key], given[key])]


def _settle(
    gradient: Tensor | None, source: Tensor, unconnected: UnconnectedGradients
) -> Tensor | None:
    if gradient is None and unconnected is UnconnectedGradients.ZERO:
        return ops.zeros_like(source)
    return gradient


def _ancestors(targets: Sequence[Tensor]) -> list[Operation]:
    found: set[Operation] = set()
    waiting = [y.op for y in targets]
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += [x.op for x in node.inputs]
    return sorted(found, key=lambda node: node._position)
