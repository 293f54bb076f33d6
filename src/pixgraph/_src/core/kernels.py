"""An op and its attrs, made into one function of arrays. Eager calls and plans both run these."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from pixgraph._src.core import dtypes, interface, limits, shapes
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, with_attrs

# A NumPy array or, for a backend that traces the portable kernels, that backend's array.
Array: TypeAlias = Any
# From a node's flat inputs to its flat outputs.
Kernel: TypeAlias = Callable[..., Sequence[Array]]

# What a Switch puts out on the side that is not taken. What reads it is dead too, until a Merge.
DEAD: Any = object()

# For a backend's type of array, what it runs in place of each `replaceable` function.
STAND_INS: dict[type, dict[Rule, Rule]] = {}

_R = TypeVar("_R", bound=Rule)
_REMEMBERED_SHAPES = 64
_MOST_STATIC_ELEMENTS = 1 << 22  # Sizes and axes, which become Python's numbers.
_WIDEST_ELEMENT = 16  # Bytes.
_SHAPE_OF = operator.attrgetter("shape")


def namespace(array: Array) -> Any:
    """Return the module, NumPy or one like it, whose functions work on `array`."""
    return np if type(array) is np.ndarray else array.__array_namespace__()


def replaceable(function: _R) -> _R:
    """Mark a part of a kernel that only NumPy can run, and that has a stand-in for other arrays."""

    @functools.wraps(function)
    def dispatch(*arguments: Any, **keywords: Any) -> Any:
        for kind, stand_ins in STAND_INS.items():
            if kind in map(type, arguments):
                return stand_ins[dispatch](*arguments, **keywords)
        return function(*arguments, **keywords)

    return cast(_R, dispatch)


def bind(op: Op, attrs: Attrs, *, native: bool = True) -> Kernel:
    """Return the kernel for complete `attrs`, behind the op's checks."""
    kernel = op.native_kernel if native and op.native_kernel else op.kernel
    compute = checked(op, attrs, with_attrs(kernel, attrs))
    outputs = op.interface.outputs
    if op.routes or any(argument.is_ref for argument in outputs):
        return lambda *values: interface.flatten(outputs, compute(*values))
    types = [
        None if dtype is dtypes.unknown else dtypes.to_numpy(dtype)
        for dtype in interface.flat_types(outputs, attrs)
    ]
    # asarray, because NumPy returns a scalar where a tensor of rank 0 is meant.
    if op.interface.has_one_output:
        (only,), asarray = types, np.asarray
        if only == np.dtype(object) and not (op.self_checking or op.interface.has_references):
            return lambda *arrays: (_measured(asarray(compute(*arrays), only), arrays),)
        # On small arrays, passing on `*arrays` would be a quarter of a step's cost.
        match 0 if op.interface.has_list_inputs else len(op.interface.inputs):
            case 1:
                return lambda x: (asarray(compute(x), only),)
            case 2 if op.self_checking and op.shape_rule and op.is_pure:
                return _broadcasting(compute, _check_shapes(compute, op, attrs), only)
            case 2:
                return lambda x, y: (asarray(compute(x, y), only),)
        return lambda *arrays: (asarray(compute(*arrays), only),)
    return lambda *arrays: [
        np.asarray(result, dtype)
        for result, dtype in zip(interface.flatten(outputs, compute(*arrays)), types, strict=True)
    ]


def checked(op: Op, attrs: Attrs, compute: Rule) -> Rule:
    """Put the op's checks ahead of a function of its kernel's arguments, to take flat inputs."""
    if op.value_check:
        compute = _check_values(compute, with_attrs(op.value_check, attrs))
    if op.static or op.interface.has_list_inputs:
        compute = _arrange_inputs(compute, op, attrs)
    if op.shape_rule is not None and not op.self_checking:
        compute = _check_shapes(compute, op, attrs)
    return compute


def run(op: Op, *arrays: Array, **given: Any) -> Array:
    """Run an op that has one output and no lists, from inside another's kernel."""
    pairs = zip(op.interface.inputs, arrays, strict=True)
    types = {argument.type_attr: array.dtype for argument, array in pairs}
    return bind(op, op.interface.complete(types | given))(*arrays)[0]


def apply_rule(op: Op, rule: Rule, attrs: Attrs, inputs: Sequence[Any]) -> list[Any]:
    """Call a rule on flat inputs, and flatten what it returns."""
    arguments = interface.grouped(op.interface.inputs, attrs, inputs)
    return interface.flatten(op.interface.outputs, with_attrs(rule, attrs)(*arguments))


def static_positions(op: Op, attrs: Attrs) -> list[int]:
    names = interface.flat_names(op.interface.inputs, attrs)
    return [position for position, name in enumerate(names) if name in op.static]


def _measured(strings: Array, inputs: Sequence[Array]) -> Array:
    """What is only read from a handle, or seen in another shape, was measured when it was made."""
    is_read = len(inputs) == 1 and inputs[0].dtype == dtypes.to_numpy(dtypes.resource)
    is_view = any(strings.size <= x.size and np.may_share_memory(strings, x) for x in inputs[:1])
    if not (is_read or is_view):
        limits.check_strings(strings)
    return strings


def _broadcasting(quick: Rule, careful: Rule, dtype: Any) -> Kernel:
    """A row and a column make a matrix, so large inputs have their result's size checked first."""
    asarray = np.asarray

    def kernel(x: Array, y: Array) -> Sequence[Array]:
        is_small = x.size * y.size * _WIDEST_ELEMENT <= limits.current.tensor_bytes
        return (asarray(quick(x, y) if is_small else careful(x, y), dtype),)

    return kernel


def _check_values(compute: Rule, check: Rule) -> Rule:
    def checked(*arguments: Any) -> Any:
        check(*arguments)
        return compute(*arguments)

    return checked


def _arrange_inputs(compute: Rule, op: Op, attrs: Attrs) -> Rule:
    static = static_positions(op, attrs)
    positions = interface.positions(op.interface.inputs, attrs)
    has_lists = op.interface.has_list_inputs

    def arranged(*arrays: Array) -> Any:
        flat = list(arrays)
        for position in static:
            flat[position] = flat[position].tolist()
        return compute(*([flat[where] for where in positions] if has_lists else flat))

    return arranged


def _check_shapes(compute: Rule, op: Op, attrs: Attrs) -> Rule:
    """Run the shape rule ahead of the kernel, once for each set of shapes and static values."""
    assert op.shape_rule is not None
    rule = with_attrs(op.shape_rule, attrs)
    static = static_positions(op, attrs)
    names = interface.flat_names(op.interface.inputs, attrs)
    positions = interface.positions(op.interface.inputs, attrs)
    accepted: dict[tuple[Any, ...], int] = {}  # With the bytes of the largest output.

    def checked(*arrays: Array) -> Any:
        key = tuple(map(_SHAPE_OF, arrays))
        for position in static:
            if arrays[position].size > _MOST_STATIC_ELEMENTS:
                raise ValueError(
                    f"{names[position]} is too long: {arrays[position].size:,} values."
                )
            key += (arrays[position].tobytes(),)
        if accepted.get(key, math.inf) > limits.current.tensor_bytes:
            for empty in (x for x in arrays if not x.size):
                limits.check_array(empty.shape, empty.dtype)
            operands = [Operand(name, a.shape) for name, a in zip(names, arrays, strict=True)]
            for position in static:
                operands[position].value = arrays[position].tolist()
            size = _check_sizes(op, attrs, rule(*[operands[where] for where in positions]))
            if len(accepted) >= _REMEMBERED_SHAPES:
                accepted.clear()
            accepted[key] = size
        return compute(*arrays)

    return checked


def _check_sizes(op: Op, attrs: Attrs, output_shapes: Any) -> int:
    """Return the bytes of the largest output. A kernel checks the sizes that depend on its data."""
    outputs, sizes = op.interface.outputs, [0]
    types = interface.flat_types(outputs, attrs)
    for shape, dtype in zip(interface.flatten(outputs, output_shapes), types, strict=True):
        if dtype is not dtypes.unknown and shapes.count_elements(shape) is not None:
            sizes.append(limits.check_array(shape, dtypes.to_numpy(dtype)))
    return max(sizes)
