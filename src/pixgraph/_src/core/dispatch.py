"""The one way to call an op: it runs at once, or adds a node, after the same checks."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.core import (
    context,
    conversion,
    dtypes,
    foreign,
    interface,
    kernels,
    limits,
    nest,
    user_ops,
)
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.conversion import Say
from pixgraph._src.core.dtypes import DType, DTypeLike
from pixgraph._src.core.errors import KERNEL_FAILURES, blame
from pixgraph._src.core.graph import (
    add_constant,
    add_nodes,
    get_default_graph,
    graph_for,
    make_node,
)
from pixgraph._src.core.interface import Attr, Attrs, Interface
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import OPS, Op
from pixgraph._src.core.tensor import (
    EagerTensor,
    LentTensor,
    Readable,
    SymbolicTensor,
    Tensor,
    TensorLike,
)

# An input before its dtype is settled: an array or a symbolic tensor, and its say in the matter.
_Input: TypeAlias = tuple[Any, Say]
_Kind: TypeAlias = tuple[Any, Say]  # The same, with only the dtype of each.

_TENSOR, _NUMPY = Say.TENSOR, Say.NUMPY
_REMEMBERED_CALLS = 4096


def apply(op_type: str, inputs: Sequence[Any], attrs: Attrs, name: str | None = None) -> Any:
    """Call an op on its inputs, in order, and on the attrs that do not follow from them.

    Returns a tensor, a list for a list output, or a tuple of those for several outputs. An op
    with no outputs returns its node, or None if it ran.
    """
    op = OPS.get(op_type) or user_ops.find_for_call(op_type)
    if op is None:
        raise ValueError(f"There is no op named {op_type!r}.")
    if foreign.may_be_present() and foreign.is_among(inputs):
        return foreign.call_across(lambda *own: apply(op_type, own, attrs, name), inputs, {})
    thread = context.thread
    try:
        lengths = None
        if op.interface.has_list_inputs:
            inputs, lengths = _flatten(op.interface, inputs)
        tapes = thread.tapes
        if tapes:
            inputs = list(map(_admitted, inputs))
        values = list(map(_read, inputs))
        call = _resolve(op, tuple([(x.dtype, say) for x, say in values]), lengths, attrs)
        operands = call.convert(values)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{op_type}: {error}") from None
    if call.symbolic or thread.graphs or not (context.process.eager or thread.in_kernel):
        return call.add_node(list(map(_as_given, inputs, operands)), name)
    try:
        return call.run_on_tape(inputs, operands) if tapes else call.run(operands)
    except KERNEL_FAILURES as failure:
        raise blame(failure, op_type) from failure.__cause__


def convert_to_tensor(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Return `value` as a tensor. An array is copied only into a graph, or under a tape.

    Python's floats become float32 and its ints int32, or int64 where they need it. Arrays keep
    their dtype, or are cast to `dtype`. `dtype_hint` is used only if the value fits it.

    >>> pg.convert_to_tensor([1, 2], dtype_hint=pg.float64)
    <pg.Tensor: shape=(2,), dtype=float64, numpy=array([1., 2.])>
    """
    value = _admitted(value)
    operand = _as_given(value, to_operand(value, dtype, dtype_hint))
    if isinstance(operand, SymbolicTensor) or context.executing_eagerly():
        return _as_tensor(operand)
    return add_constant(get_default_graph(), operand, name or "Const")


def to_operand(
    value: TensorLike, dtype: DTypeLike | None = None, dtype_hint: DTypeLike | None = None
) -> Array | SymbolicTensor:
    """Convert as `convert_to_tensor` does, but leave a concrete value as an array."""
    operand, say = _read(value)
    if isinstance(operand, SymbolicTensor):
        return operand if dtype is None else _convert((operand, say), dtypes.as_dtype(dtype))
    if dtype is not None:
        wanted = dtypes.as_dtype(dtype)
        if say in (Say.NUMPY, Say.NUMPY_SCALAR) and dtypes.string not in (wanted, operand.dtype):
            return operand.astype(dtypes.to_numpy(wanted), copy=False)
        return _convert((operand, say), wanted)
    if say is _TENSOR:
        return operand
    if dtype_hint is not None:
        with contextlib.suppress(TypeError):
            return conversion.coerce(operand, say, dtypes.as_dtype(dtype_hint))
    return conversion.coerce(operand, say, conversion.natural_dtype(operand.dtype, say))


def convert_input(value: TensorLike, dtype: DType) -> Array | Tensor:
    """Convert a value as if it were passed to an op that takes `dtype`."""
    value = _admitted(value)
    return _as_given(value, _convert(_read(value), dtype))


def unify(*values: TensorLike) -> list[Tensor]:
    """Return tensors of the one dtype that the values would get as inputs of an op."""
    given = list(map(_admitted, values))
    inputs = list(map(_read, given))
    operand, say = max(inputs, key=lambda value: value[1])
    dtype = _natural_dtype((operand.dtype, say))
    operands = [_convert(value, dtype) for value in inputs]
    return list(map(_as_tensor, map(_as_given, given, operands)))


class _Call:
    """All that follows from an op, the kinds of its inputs and its attrs."""

    def __init__(
        self, op: Op, kinds: Sequence[_Kind], lengths: Sequence[int] | None, given: Attrs
    ) -> None:
        self.op = op
        inferred = _infer_attrs(op.interface, kinds, lengths, given)
        self.attrs = op.interface.complete({**given, **inferred})
        limits.check_list(interface.count(op.interface.outputs, self.attrs), f"{op.name}'s result")
        self.symbolic = any(isinstance(dtype, DType) for dtype, _ in kinds)
        self._names = interface.flat_names(op.interface.inputs, self.attrs)
        self._outputs = interface.positions(op.interface.outputs, self.attrs)
        wanted = interface.flat_types(op.interface.inputs, self.attrs)
        self._conversions = [
            (position, _converter(kind, dtype))
            for position, (dtype, kind) in enumerate(zip(wanted, kinds, strict=True))
            if dtype != kind[0]
        ]

    @cached_property
    def _kernel(self) -> kernels.Kernel:
        attrs, own = self.attrs, self.op.interface
        if self.op.routes or own.has_references or own.function_attrs:
            raise TypeError("this op runs only in a graph.")
        if self.op.stateful and user_ops.is_built_in(self.op.name):
            # Calls with the same attrs share their state, as in TensorFlow.
            instance = f"{self.op.name}{attrs}"
            attrs = {**attrs, "resources": context.process.resources, "instance": instance}
        return np.errstate(all="ignore")(kernels.bind(self.op, attrs))

    def convert(self, values: Sequence[_Input]) -> list[Any]:
        operands = [operand for operand, _ in values]
        for position, convert in self._conversions:
            try:
                operands[position] = convert(operands[position])
            except TypeError as error:
                raise TypeError(f"input {self._names[position]}: {error}") from None
        return operands

    def run(self, arrays: Sequence[Array]) -> Any:
        results = self._kernel(*arrays)
        if self.op.interface.has_one_output:
            return EagerTensor(results[0])
        return self._group(list(map(EagerTensor, results))) if self._outputs else None

    def run_on_tape(self, given: Sequence[Any], arrays: Sequence[Array]) -> Any:
        inputs = list(map(_as_tensor, map(_as_given, given, arrays)))
        outputs = list(map(EagerTensor, self._kernel(*arrays)))
        context.record(context.EagerStep(self.op.name, inputs, outputs, self.op, self.attrs))
        return self._group(outputs) if self._outputs else None

    def add_node(self, operands: Sequence[Any], name: str | None) -> Any:
        graph = graph_for(operands)
        name = graph.unique_name(name or _label(self.op.name))
        inputs = [
            graph._capture(x)
            if isinstance(x, SymbolicTensor)
            else add_constant(graph, x, f"{name}/{_label(label)}/")
            for x, label in zip(operands, self._names, strict=True)
        ]
        node = make_node(graph, name, self.op.interface, inputs, self.attrs)
        add_nodes(graph, [node])
        return self._group(node.outputs) if self._outputs else node

    def _group(self, tensors: Sequence[Tensor]) -> Any:
        outputs = tuple(tensors[where] for where in self._outputs)
        return outputs[0] if len(outputs) == 1 else outputs


_calls: dict[tuple[Any, ...], _Call] = {}


def forget_calls() -> None:
    """Have the next calls bind their kernels again, since an op has gained a rule."""
    _calls.clear()


def _resolve(
    op: Op, kinds: tuple[_Kind, ...], lengths: tuple[int, ...] | None, attrs: Attrs
) -> _Call:
    key: tuple[Any, ...] = (op, kinds, lengths)
    if attrs:  # With their types, since True == 1 and only one of them is a bool.
        key += tuple([(n, type(x), tuple(x) if type(x) is list else x) for n, x in attrs.items()])
    try:
        call = _calls.get(key)
    except TypeError:  # An attr, such as a constant's value, that cannot be a key.
        return _Call(op, kinds, lengths, attrs)
    if call is None:
        if len(_calls) >= _REMEMBERED_CALLS:
            _calls.clear()
        call = _calls[key] = _Call(op, kinds, lengths, attrs)
    return call


def _flatten(op_interface: Interface, inputs: Sequence[Any]) -> tuple[list[Any], tuple[int, ...]]:
    lists = []
    for argument, value in zip(op_interface.inputs, inputs, strict=True):
        if argument.is_list and not isinstance(value, list | tuple | np.ndarray | Tensor):
            raise TypeError(f"{argument.name} must be a list of tensors, got {value!r}.")
        lists.append(list(value) if argument.is_list else [value])
    return [value for values in lists for value in values], tuple(map(len, lists))


def _read(value: Any) -> _Input:
    kind = type(value)
    if kind is EagerTensor:
        return value._array, _TENSOR
    if kind is np.ndarray and value.dtype.kind in "biuf" and value.dtype.isnative:
        return value, _NUMPY
    if kind is SymbolicTensor:
        return value, value._say or _TENSOR
    if kind is LentTensor:
        return value._array, _NUMPY
    if isinstance(value, Readable):
        return _read(value.value())
    if conversion.holds_tensors(value):
        return _read(_packed(value))
    return conversion.read(value)


def _packed(value: Any) -> Any:
    """Make one tensor of nested lists that hold tensors, as in `[height, 2 * width]`."""
    if not conversion.holds_tensors(value):
        return value
    if not foreign.may_be_present():
        return apply("Pack", (value,), {}, "packed")
    # A torch tensor in the list must not make the result torch's.
    packed = apply("Pack", (nest.map_leaves(foreign.unwrapped, value),), {}, "packed")
    tensors = (x for x in nest.leaves(value) if isinstance(x, Tensor | Readable))
    return lent(packed) if all(map(_is_lent, tensors)) else packed


def lent(tensor: Any, say: Say = Say.NUMPY) -> Tensor:
    """Return a tensor that stands for another library's array, and so converts as an array does."""
    if isinstance(tensor, SymbolicTensor):
        tensor._say = say
        return tensor
    return LentTensor(tensor)


def _is_lent(value: object) -> bool:
    return type(value) is LentTensor or (type(value) is SymbolicTensor and bool(value._say))


def _admitted(value: Any) -> Any:
    """Return an input as a tape may keep it. The caller may reuse an array before the gradient."""
    if isinstance(value, Readable):
        return value.value()
    return (
        value.copy() if context.thread.tapes and isinstance(value, np.ndarray) else _packed(value)
    )


def _as_given(value: Any, operand: Any) -> Any:
    """Prefer a caller's tensor to its array, since that is how a tape knows it."""
    if type(value) is LentTensor:
        return value.tensor if operand is value._array else _cast(value.tensor, operand.dtype)
    return value if type(value) is EagerTensor else operand


def _cast(tensor: Tensor, dtype: DTypeLike) -> Any:
    return apply("Cast", [tensor], {"DstT": dtypes.as_dtype(dtype)})


def _as_tensor(operand: Any) -> Tensor:
    return operand if isinstance(operand, Tensor) else EagerTensor(operand)


def _convert(value: _Input, dtype: DType) -> Any:
    operand, say = value
    if not isinstance(operand, Tensor):
        return conversion.coerce(operand, say, dtype)
    if operand.dtype not in (dtype, dtypes.unknown):
        if say is not _TENSOR and (dtype.is_floating or not operand.dtype.is_floating):
            return _cast(operand, dtype)
        raise TypeError(
            f"expected {dtype.name}, got a {operand.dtype.name} tensor. Convert it with pg.cast."
        )
    return operand


def _converter(kind: _Kind, dtype: DType) -> Callable[[Any], Any]:
    held, say = kind
    if isinstance(held, DType):
        return lambda symbolic: _convert((symbolic, say), dtype)
    return conversion.converter(held, say, dtype)


def _infer_attrs(
    op_interface: Interface, kinds: Sequence[_Kind], lengths: Sequence[int] | None, given: Attrs
) -> dict[str, Any]:
    attrs: dict[str, Any] = {}
    sharing: dict[str, list[_Kind]] = {}
    remaining = iter(kinds)
    for position, argument in enumerate(op_interface.inputs):
        own = [next(remaining) for _ in range(1 if lengths is None else lengths[position])]
        if argument.number_attr and attrs.setdefault(argument.number_attr, len(own)) != len(own):
            expected = attrs[argument.number_attr]
            raise ValueError(f"{argument.name} must hold {expected} tensors, got {len(own)}.")
        if argument.type_list_attr:
            attrs.setdefault(argument.type_list_attr, [_natural_dtype(kind) for kind in own])
        if argument.type_attr and own:
            sharing.setdefault(argument.type_attr, []).extend(own)
    return attrs | {
        name: _agree(op_interface.attrs[name], own, given.get(name))
        for name, own in sharing.items()
    }


def _agree(attr: Attr, kinds: Sequence[_Kind], preferred: DTypeLike | None) -> DType:
    """Return the dtype for inputs that share a type attr. The first with the most say decides.

    Python's numbers take the `preferred` dtype, where it is of their kind or of a wider one.
    """
    decider = max(kinds, key=lambda kind: kind[1])
    dtype = _natural_dtype(decider)
    if preferred is not None and decider[1] <= Say.PYTHON:
        wanted = dtypes.as_dtype(preferred)
        if decider[1] is Say.EMPTY or 0 < _breadth(dtype) <= _breadth(wanted):
            return wanted
    if decider[1] is not _TENSOR and not attr.allows(dtype):
        if attr.has_default:
            return dtypes.as_dtype(attr.default)
        if decider[1] is Say.EMPTY and attr.allows(dtypes.int32):
            return dtypes.int32
    return dtype


def _breadth(dtype: DType) -> int:
    return dtype.is_integer + 2 * dtype.is_floating + 3 * dtype.is_complex


def _natural_dtype(kind: _Kind) -> DType:
    dtype, say = kind
    return dtype if isinstance(dtype, DType) else conversion.natural_dtype(dtype, say)


@functools.lru_cache(_REMEMBERED_CALLS)
def _label(name: str) -> str:
    """Return the name of an op or of an input, such as values[0], as a node may have it."""
    return re.sub(r"[^\w>]|^>", "_", name.removesuffix("]"), flags=re.ASCII)
