"""Conditions and loops that depend on tensors. In a graph they are TensorFlow 2's If and While."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.api.arrays import stack
from pixgraph._src.api.sizes import equal, require, sizes_of, with_rank
from pixgraph._src.api.v1 import either
from pixgraph._src.core import bodies, context, dtypes, nest, shapes
from pixgraph._src.core.bodies import BodyGraph
from pixgraph._src.core.dispatch import apply, convert_input, convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.graph import Graph, Operation, graph_for
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike, TensorSpec
from pixgraph._src.opgen import generated_ops as ops

Function = Callable[..., Any]


def cond(pred: TensorLike, true_fn: Function, false_fn: Function, name: str | None = None) -> Any:
    """Return what `true_fn` gives if the scalar `pred` holds, or else what `false_fn` does.

    Only the branch that is taken runs. Both must give the same structure and dtypes.

    >>> @pg.function
    ... def at_most_one(x):
    ...     return pg.cond(pg.reduce_max(x) > 1, lambda: x / 255, lambda: x)
    >>> at_most_one(np.float32([0, 255])).numpy().tolist()
    [0.0, 1.0]
    """
    for label, function in (("true_fn", true_fn), ("false_fn", false_fn)):
        if not callable(function):
            raise TypeError(f"{label} must be a function, such as a lambda, got {function!r}.")
    flag = _as_flag(pred, "pred")
    if not isinstance(flag, SymbolicTensor):
        return true_fn() if flag else false_fn()
    graphs, results = [BodyGraph(flag.graph), BodyGraph(flag.graph)], []
    for graph, function in zip(graphs, (true_fn, false_fn), strict=True):
        with graph.building():
            results.append(nest.map_leaves(_as_result, function()))
    first, second = (nest.map_leaves(lambda x: getattr(x, "dtype", None), own) for own in results)
    if _listed(first) != _listed(second):
        raise TypeError(
            f"The branches must give the same structure and dtypes, got {first} and {second}."
        )
    tensors = [[x for x in nest.flatten(own) if x is not None] for own in results]
    outputs = iter(bodies.add_if(flag, graphs, tensors, name or "cond"))
    return nest.map_structure(lambda x: x if x is None else next(outputs), results[0])


def cond_v1(
    pred: TensorLike,
    true_fn: Function | None = None,
    false_fn: Function | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Function | None = None,
    fn2: Function | None = None,
) -> Any:
    """As `pg.cond`. Unless `strict`, a list of one result gives that result."""
    result = cond(pred, either(true_fn=true_fn, fn1=fn1), either(false_fn=false_fn, fn2=fn2), name)
    return (
        result[0] if not strict and type(result) in (list, tuple) and len(result) == 1 else result
    )


@bridged
def while_loop(
    cond: Function,
    body: Function,
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike | None = None,
    name: str | None = None,
) -> Any:
    """Replace `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` holds, and return them.

    In a graph, each keeps its dtype, and its shape or else the partial one in `shape_invariants`.
    There a loop has no gradient. Turns run one by one, whatever `parallel_iterations` is.

    >>> [int(x) for x in pg.while_loop(lambda n: n < 100, lambda n: [n * 3], [1])]
    [243]
    """
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise TypeError(f"loop_vars must be a list or a tuple of values, got {loop_vars!r}.")
    first = nest.map_leaves(convert_to_tensor, loop_vars)

    def goes_on(count: Tensor, *values: Tensor) -> Tensor:
        flag = _as_flag(cond(*_packed(first, values)), "The result of cond")
        return flag if maximum_iterations is None else flag & (count < maximum_iterations)

    def turn(count: Tensor, *values: Tensor) -> list[Any]:
        if len(results := nest.flatten(body(*_packed(first, values)))) != len(values):
            raise ValueError(f"body must return {len(values)} values, got {len(results)}.")
        try:
            pairs = zip(results, values, strict=True)
            return [count + 1, *(convert_to_tensor(convert_input(y, x.dtype)) for y, x in pairs)]
        except TypeError as error:
            raise TypeError(f"body must keep the dtypes of loop_vars: {error}") from None

    count = convert_to_tensor(0, getattr(maximum_iterations, "dtype", dtypes.int32))
    values = [count, *nest.flatten(first)]
    if any(isinstance(x, SymbolicTensor) for x in values):
        invariants = [count.shape, *_invariants(first, shape_invariants)]
        values = _add_while(graph_for(values), goes_on, turn, values, invariants, name or "while")
    else:
        while goes_on(*values):
            values = turn(*values)
    return _packed(first, values[1:] if back_prop else map(ops.stop_gradient, values[1:]))


@bridged
def while_loop_v1(
    cond: Function,
    body: Function,
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: TensorLike | None = None,
    return_same_structure: bool = False,
) -> Any:
    """As `pg.while_loop`. Unless `return_same_structure`, a lone variable comes back bare."""
    options = parallel_iterations, back_prop, swap_memory, maximum_iterations, name
    result = while_loop(cond, body, loop_vars, shape_invariants, *options)
    return result if return_same_structure or len(result) > 1 else result[0]


@bridged
def map_fn(
    fn: Function,
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Apply `fn` to each row of `elems`, a tensor or a structure of them, and stack the results.

    `fn_output_signature`, or `dtype`, gives the dtypes or the TensorSpecs of the results, if they
    are not like `elems`. In a graph this is a loop, and so has no gradient.

    >>> pg.map_fn(pg.reduce_sum, np.int32([[1, 2], [3, 4]])).numpy().tolist()
    [3, 7]
    """
    whole = nest.map_leaves(lambda x: with_rank(convert_to_tensor(x), "elems", 1), elems)
    signature = either(fn_output_signature=fn_output_signature, dtype=dtype)
    signature = nest.map_leaves(lambda x: x.dtype, whole) if signature is None else signature
    specs = [
        x if isinstance(x, TensorSpec) else TensorSpec(None, x) for x in nest.flatten(signature)
    ]
    count, *others = (sizes_of(x, 0)[0] for x in nest.flatten(whole))
    for other in others:
        same, requirement = equal(count, other), "All of elems must have one length"
        checked = [
            require(x, same, requirement, lengths=[count, other]) for x in nest.leaves(whole)
        ]
        whole = nest.with_leaves(whole, checked)

    def row(index: Any) -> list[Tensor]:
        results = nest.flatten(fn(nest.map_leaves(lambda x: x[index], whole)))
        try:
            pairs = zip(results, specs, strict=True)
            return [convert_to_tensor(convert_input(y, spec.dtype)) for y, spec in pairs]
        except (TypeError, ValueError):
            got = [getattr(y, "dtype", type(y)) for y in results]
            raise TypeError(
                f"fn must give {signature}, got {got}. Say so with fn_output_signature."
            ) from None

    if context.executing_eagerly() and not isinstance(nest.flatten(whole)[0], SymbolicTensor):
        columns = list(zip(*map(row, range(count)), strict=True))
        stacked = [stack(list(x)) for x in columns] or list(map(_no_rows, specs))
    else:
        stacked = _rows_in_a_loop(row, count, specs, name or "map")
    return _packed(signature, stacked if back_prop else map(ops.stop_gradient, stacked))


def _packed(structure: Any, leaves: Iterable[Tensor]) -> Any:
    """Undo `nest.flatten`."""
    remaining = iter(leaves)
    return nest.map_structure(lambda _: next(remaining), structure)


def _as_flag(value: TensorLike, label: str) -> Tensor:
    flag = convert_to_tensor(value)
    if flag.dtype is not dtypes.bool:
        raise TypeError(
            f"{label} must be a bool, got {flag.dtype.name}. Compare it with something."
        )
    if shapes.count_elements(shapes.as_shape(flag.shape)) not in (None, 1):
        raise ValueError(f"{label} must be a scalar, got shape {flag.shape}.")
    # If would take any other tensor as true unless it is empty.
    return ops.identity(flag) if flag.ndim == 0 else ops.reshape(flag, np.array([], np.int32))


def _as_result(leaf: Any) -> Tensor | None:
    """A node, such as a training step, gives True once it has run."""
    if not isinstance(leaf, Operation):
        return None if leaf is None else convert_to_tensor(leaf)
    with graph_for([]).control_dependencies([leaf]):
        return convert_to_tensor(True)


def _listed(structure: Any) -> Any:
    """A tuple in one branch may be a list in the other."""
    if isinstance(structure, list | tuple):
        return list(map(_listed, structure))
    return (
        {k: _listed(x) for k, x in structure.items()} if isinstance(structure, dict) else structure
    )


def _invariants(values: Any, given: Any) -> list[TensorShape]:
    if isinstance(values, Tensor):
        shape = values.shape if given is None else TensorShape(getattr(given, "shape", given))
        return [shape]
    if given is not None and len(given) != len(values):
        raise ValueError(f"shape_invariants must be like loop_vars, got {given!r}.")
    keys = sorted(values) if isinstance(values, dict) else range(len(values))
    return [x for k in keys for x in _invariants(values[k], None if given is None else given[k])]


def _add_while(
    graph: Graph,
    test: Function,
    turn: Function,
    first: Sequence[Tensor],
    invariants: Sequence[TensorShape],
    name: str,
) -> list[Tensor]:
    graphs, arguments, results = [BodyGraph(graph), BodyGraph(graph)], [], []
    for inner, function in zip(graphs, (test, turn), strict=True):
        with inner.building():
            pairs = zip(first, map(shapes.as_shape, invariants), strict=True)
            arguments.append([inner.argument(x.dtype, shape) for x, shape in pairs])
            results.append(nest.flatten(function(*arguments[-1])))
    for values in (first, results[1]):
        for at, (value, invariant) in enumerate(zip(values, invariants, strict=True)):
            if not value.shape.is_compatible_with(invariant) or (
                shapes.merge(*map(shapes.as_shape, (value.shape, invariant)))
                != shapes.as_shape(value.shape)
            ):
                raise ValueError(
                    f"Loop variable {at - 1} must keep the shape {invariant}, got {value.shape}. "
                    "Leave sizes open with shape_invariants, or fix them with pg.ensure_shape."
                )
    (condition, step), captured = bodies.close(graphs, arguments, results)
    step = step._replace(outputs=(*step.outputs, *step.inputs[len(first) :]))
    inputs = [*map(graph._capture, first), *captured]
    node = bodies.add_caller(
        "While",
        name,
        inputs,
        graphs,
        {"cond": condition, "body": step},
        T=[x.dtype for x in inputs],
        output_shapes=[*invariants, *(x.shape for x in captured)],
    )
    return list(node.outputs[: len(first)])


def _no_rows(spec: TensorSpec) -> Tensor:
    sizes = [size or 0 for size in shapes.as_shape(spec.shape) or ()]
    return convert_to_tensor(np.empty([0, *sizes], dtypes.to_numpy(spec.dtype)))


def _rows_in_a_loop(
    row: Callable[[Any], list[Tensor]], count: Any, specs: Sequence[TensorSpec], name: str
) -> list[Tensor]:
    found: list[TensorShape] = []

    def turn(index: Tensor, lists: Sequence[Tensor]) -> Any:
        items = row(index)
        found.extend(x.shape.merge_with(spec.shape) for x, spec in zip(items, specs, strict=True))
        pairs = zip(lists, items, strict=True)
        return index + 1, [apply("TensorListSetItem", [x, index, item], {}) for x, item in pairs]

    types = [{"element_dtype": spec.dtype} for spec in specs]
    empty = [apply("TensorListReserve", [-1, count], own) for own in types]
    _, lists = while_loop(lambda index, _: index < count, turn, (0, empty), name=name)
    stacked = []
    for items, shape, own in zip(lists, found, types, strict=True):
        sizes = -1 if shape.rank is None else [-1 if x is None else x for x in shape.as_list()]
        stacked.append(apply("TensorListStack", [items, np.array(sizes, np.int32)], own))
        stacked[-1].set_shape(TensorShape([count if isinstance(count, int) else None]) + shape)
    return stacked
