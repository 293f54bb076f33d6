"""JAX's arrays. Concrete ones run on our kernels, and traced ones become part of JAX's program."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from pixgraph._src.backends.xla.embedding import check_traceable, embed
from pixgraph._src.compiler.simplify import simplify
from pixgraph._src.core import context, nest, shapes
from pixgraph._src.core.conversion import Say
from pixgraph._src.core.dispatch import apply, convert_to_tensor, lent
from pixgraph._src.core.effects import side_effects
from pixgraph._src.core.graph import Graph, Operation
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.plans import Slot
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor, Tensor
from pixgraph._src.interop.recording import Recording
from pixgraph._src.runtime.concrete import Subgraph
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.executor import link


def as_array(array: jax.Array) -> Array:
    if isinstance(array, jax.core.Tracer):
        raise TypeError(
            "an array that JAX is tracing has no value here. Pass it as an argument of the "
            "pg.function, outside any pg.GradientTape."
        )
    return np.asarray(array)


def call(
    function: Callable[[Sequence[Any]], Any], arrays: Sequence[jax.Array], others: Sequence[Array]
) -> Any:
    if all(map(_is_on_host, arrays)):
        result = function([np.asarray(x) for x in arrays])
        return nest.map_leaves(functools.partial(_handed_over, arrays[0], others), result)

    def on_symbols(symbols: Sequence[SymbolicTensor]) -> Any:
        remaining = iter(symbols)
        return function([np.asarray(x) if _is_on_host(x) else next(remaining) for x in arrays])

    return _Program.call(on_symbols, [x for x in arrays if not _is_on_host(x)])


def _is_on_host(array: Any) -> bool:
    """Tell whether NumPy can read it. JAX also passes on plain numbers and NumPy's arrays."""
    if isinstance(array, jax.core.Tracer):
        return False
    return not isinstance(array, jax.Array) or all(x.platform == "cpu" for x in array.devices())


def _placeholder(array: Any) -> Any:
    kind = jax.typeof(array)
    symbol = apply("Placeholder", [], {"dtype": kind.dtype, "shape": kind.shape})
    return lent(symbol, Say.PYTHON if kind.weak_type else Say.NUMPY)


def _handed_over(like: jax.Array, others: Sequence[Array], leaf: Any) -> Any:
    if not isinstance(leaf, EagerTensor) or leaf._array.dtype.hasobject:
        return leaf
    # JAX may use the memory as it is, so nobody must be able to change that.
    is_shared = any(np.may_share_memory(leaf._array, x) for x in others)
    device, *more = like.devices()
    with jax.ensure_compile_time_eval():
        array = leaf._array.copy() if is_shared else leaf._array
        return jax.device_put(array, device if like.committed and not more else None)


class _Program:
    """A call as a graph. JAX gets our gradient for it, which is a program too."""

    @classmethod
    def call(cls, function: Callable[[Sequence[Any]], Any], arrays: Sequence[Any]) -> Any:
        graph = Graph()
        graph.building_function = True
        with graph.as_default(), context.without_tapes():
            inputs = list(map(_placeholder, arrays))
            result = function(inputs)
        outputs = [x for x in nest.leaves(result) if isinstance(x, SymbolicTensor)]
        program = cls(inputs, outputs, side_effects(graph.get_operations()))
        run = jax.custom_vjp(program._forward)
        run.defvjp(lambda *values: (run(*values), values), program._backward)
        # Sizes stay concrete, so that pg.shape(x)[1:3] * 2 can be the size of a resize.
        results = (
            slot.value.copy() if slot.value is not None and slot.dtype.is_integer else array
            for slot, array in zip(program._plan.fetches, run(*arrays), strict=True)
        )
        return nest.map_leaves(
            lambda x: next(results) if isinstance(x, SymbolicTensor) else x, result
        )

    def __init__(
        self,
        inputs: Sequence[SymbolicTensor],
        outputs: Sequence[SymbolicTensor],
        effects: Sequence[Operation],
    ) -> None:
        environment = Environment(backend="auto")
        self._subgraph = Subgraph(inputs, outputs, effects, environment)
        plan, _ = environment.plan(inputs, outputs, effects)
        self._plan = simplify(plan, [Slot(x.dtype, shapes.as_shape(x.shape)) for x in inputs])
        check_traceable(self._plan)

    def _forward(self, *arrays: Any) -> list[jax.Array]:
        if not all(map(_is_on_host, arrays)):
            return embed(self._plan, list(map(jax.numpy.asarray, arrays)))
        # As under jax.grad with no jax.jit.
        values = [np.asarray(x, jax.typeof(x).dtype) for x in arrays]
        with np.errstate(all="ignore"):
            return [jax.device_put(x) for x in link(self._plan)(*values)]

    def _backward(self, arrays: Sequence[Any], weights: Sequence[Any]) -> tuple[Any, ...]:
        """Compute the forward values again. XLA finds those that it has."""
        real = [at for at, x in enumerate(self._subgraph.fetches) if x.dtype.is_floating]

        def pull_back(symbols: Sequence[Tensor]) -> list[Tensor | None]:
            inputs, upstream = symbols[: len(arrays)], symbols[len(arrays) :]
            with (recording := Recording(inputs)).on():
                outputs = self._subgraph.call(inputs)
            targets = [outputs[at] for at in real]
            pairs = zip(upstream, targets, strict=True)
            return recording.pull_back(targets, [convert_to_tensor(g, y.dtype) for g, y in pairs])

        return tuple(_Program.call(pull_back, [*arrays, *(weights[at] for at in real)]))
