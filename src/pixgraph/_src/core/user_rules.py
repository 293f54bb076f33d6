"""Calls the rules that users write. The package's own are checked by its tests, and these here."""

from __future__ import annotations

import contextlib
import functools
import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import context, conversion, dtypes, errors, nest, shapes
from pixgraph._src.core.conversion import Say
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.identifiers import identifier
from pixgraph._src.core.interface import Argument, Attrs, Interface
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import Rule
from pixgraph._src.core.tensor import EagerTensor, Tensor
from pixgraph._src.core.undescribed import Undescribed


def run_kernel(kernel: Rule, own: Interface, inputs: Sequence[Any], attrs: Attrs) -> Any:
    if own.has_references:
        raise TypeError("a kernel of yours cannot take or give a reference to a variable.")
    if isinstance(own, Undescribed):
        _check_takes_settings(kernel, own, len(inputs))
    try:
        result = _call_on_arrays(kernel, own, inputs, attrs)
    except (errors.OpError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ValueError):
            raise ValueError(f"{error}{_place(error, kernel)}") from error
        message = f"{type(error).__name__}: {error}{_place(error, kernel)}"
        raise errors.UnknownError(None, None, message) from error
    if isinstance(own, Undescribed):
        result = own.pick(result, attrs)
    elif isinstance(result, Mapping):
        if missing := [output.name for output in own.outputs if output.name not in result]:
            raise ValueError(f"the kernel returned a dict that lacks {missing}.")
        values = [result[output.name] for output in own.outputs]
        result = values[0] if len(values) == 1 else tuple(values)
    return _each_result("kernel", own.outputs, attrs, result, _as_output)


def _check_takes_settings(kernel: Rule, own: Undescribed, positional: int) -> None:
    """A node leaves out the attrs that have their default, so another may have shown fewer."""
    names, takes_all = _parameters(kernel, positional)
    ignored = [name for name in own.settings if name not in names and identifier(name) not in names]
    if ignored and not takes_all:
        raise ValueError(
            f"the node has the attrs {ignored}, which the kernel does not take. Add them, with "
            "defaults for the nodes that lack them."
        )


def as_check(rule: Rule, own: Interface) -> Rule:
    return lambda *inputs, **attrs: _call_on_arrays(rule, own, inputs, attrs)


def as_shape_rule(rule: Rule, own: Interface) -> Rule:
    def shape_rule(*operands: Any, **attrs: Any) -> Any:
        result = _call(rule, own, operands, attrs)
        if own.has_one_output:  # A tuple is then the shape itself.
            return shapes.as_shape(result)
        return _each_result("shape rule", own.outputs, attrs, result, _as_shape)

    return shape_rule


def as_gradient(rule: Rule, own: Interface, names: Sequence[str]) -> Rule:
    arguments = inputs_named(own, names)
    if isinstance(own, Undescribed) and len(own.port_names) > 1:
        raise LookupError(
            f"The file does not say in which order the outputs of {own.name} are, and its gradient "
            "needs that. Define the op with pg.register_op."
        )

    def gradient(*tensors: Any, result: Any, **attrs: Any) -> Any:
        shares = _call(rule, own, tensors, attrs, result=result)
        if isinstance(shares, list) and not arguments[0].is_list:  # As TensorFlow's are written.
            shares = tuple(shares)
        inputs = dict(zip(own.inputs, tensors[1:], strict=True))
        waiting = iter(nest.leaves([inputs[argument] for argument in arguments]))

        def convert(share: Any, _: DType) -> Tensor | None:
            return _as_share(share, next(waiting))

        return _each_result(f"gradient of {own.name}", arguments, attrs, shares, convert)

    return gradient


def check_gradient_form(rule: Rule) -> None:
    """With one input, a gradient in TensorFlow's form would run, and be wrong."""
    names, _ = _parameters(rule, 0)
    if names[:1] in (["op"], ["_op"], ["unused_op"]):
        raise TypeError(
            "A gradient takes (upstream, *inputs, **attrs), and not TensorFlow's (op, grad)."
        )


def inputs_named(own: Interface, names: Sequence[str]) -> list[Argument]:
    by_name = {argument.name: argument for argument in own.inputs}
    if unknown := [name for name in names if name not in by_name]:
        raise ValueError(f"{own.name} has no input {unknown[0]!r}. It has {list(by_name)}.")
    return [by_name[name] for name in names]


def _call_on_arrays(rule: Rule, own: Interface, inputs: Sequence[Any], attrs: Attrs) -> Any:
    with context.in_kernel():
        return _call(rule, own, list(map(_read_only, inputs)), attrs)


def _call(rule: Rule, own: Interface, given: Sequence[Any], attrs: Attrs, **extras: Any) -> Any:
    """Pass the attrs that the rule names after its inputs. `**` takes all the attrs."""
    names, takes_all = _parameters(rule, len(given))
    spellings = _spellings(own)
    chosen = {name: attrs[name] for name in own.attrs} if takes_all else {}
    for name in names:
        if name in spellings:
            chosen.pop(spellings[name], None)
            chosen[name] = attrs[spellings[name]]
        elif name in extras:
            chosen[name] = extras[name]
    return rule(*given, **chosen)


@functools.lru_cache(1024)
def _spellings(own: Interface) -> Mapping[str, str]:
    return {identifier(name): name for name in own.attrs} | {name: name for name in own.attrs}


@functools.lru_cache(1024)
def _parameters(rule: Rule, positional: int) -> tuple[list[str], bool]:
    parameters = []
    with contextlib.suppress(ValueError):  # Some of NumPy's functions have no signature.
        parameters = (
            [] if type(rule) is np.ufunc else [*inspect.signature(rule).parameters.values()]
        )
    names = [
        p.name
        for at, p in enumerate(parameters)
        if p.kind is p.KEYWORD_ONLY or (p.kind is p.POSITIONAL_OR_KEYWORD and at >= positional)
    ]
    return names, any(p.kind is p.VAR_KEYWORD for p in parameters)


def _place(error: Exception, rule: Rule) -> str:
    """Return the last line in the rule's own file that the error came through."""
    file = getattr(getattr(inspect.unwrap(rule), "__code__", None), "co_filename", None)
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    return f" ({file}:{lines[-1]})" if lines else ""


def _each_result(
    rule: str,
    arguments: Sequence[Argument],
    attrs: Attrs,
    result: Any,
    convert: Callable[[Any, DType], Any],
) -> Any:
    """Check that there is a value for each argument, and convert them."""
    if not arguments:
        return None
    if len(arguments) == 1 and (arguments[0].is_list or not isinstance(result, tuple)):
        result = (result,)
    converted = []
    names = ", ".join(argument.name for argument in arguments)
    for argument, value in zip(
        arguments, _counted(rule, result, len(arguments), names), strict=True
    ):
        types = argument.types(attrs)
        items = _counted(rule, value, len(types), argument.name) if argument.is_list else [value]
        try:
            own = list(map(convert, items, types))
        except (TypeError, ValueError) as error:
            raise ValueError(f"the {rule} returned a wrong {argument.name}: {error}") from None
        converted.append(own if argument.is_list else own[0])
    return converted[0] if len(converted) == 1 else tuple(converted)


def _counted(rule: str, values: Any, count: int, names: str) -> Sequence[Any]:
    if isinstance(values, list | tuple) and len(values) == count:
        return values
    got = len(values) if isinstance(values, list | tuple) else f"one {type(values).__name__}"
    raise ValueError(
        f"the {rule} must return {count} value{'s' * (count != 1)} for {names}, got {got}."
    )


def _read_only(value: Any) -> Any:
    """An input may be the caller's array or a constant, and a result may be the kernel's table."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return list(map(_read_only, value)) if isinstance(value, list) else value


def _as_output(value: Any, dtype: DType) -> Array:
    if value is None or value is ...:
        raise ValueError(f"expected an array, got {value!r}.")
    array, say = conversion.read(value)
    if dtype is dtypes.unknown:
        dtype = conversion.natural_dtype(array.dtype, say)
    if dtype.is_quantized and array.dtype.kind in "iu":
        array = array.astype(dtypes.to_numpy(dtype))
    try:
        return _read_only(conversion.coerce(array, say if say is Say.EMPTY else Say.NUMPY, dtype))
    except TypeError:
        raise TypeError(
            f"expected {dtype.name}, got values of {array.dtype} that do not fit it. Use astype."
        ) from None


def _as_shape(value: Any, _: DType) -> shapes.Shape:
    return shapes.as_shape(value)


def _as_share(value: Any, x: Tensor) -> Tensor | None:
    if value is None:
        return None
    share = value if isinstance(value, Tensor) else EagerTensor(_as_output(value, x.dtype))
    if share.dtype is not x.dtype or not share.shape.is_compatible_with(x.shape):
        raise ValueError(
            f"expected {x.dtype.name} of shape {x.shape}, got {share.dtype.name} of {share.shape}."
        )
    return share
