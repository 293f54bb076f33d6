"""The rules for casts, and for arithmetic between images and a few numbers.

The stages compute in float32. NumPy does so too for 16-bit floats, and it is exact for 16-bit
integers as long as they stay below 2^24.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pixgraph._src.backends.fused.images import Images, UnfusableError
from pixgraph._src.core import dtypes, native
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.native import Arithmetic, Element
from pixgraph._src.core.registry import Rule
from pixgraph._src.ops.image.stages import ELEMENTS, dtype_of, floats

_FLOATS = (Element.float32, Element.float16, Element.bfloat16)
_SHORT_INTEGERS = (Element.uint8, Element.int8, Element.uint16, Element.int16)
_EXTREMES = (Arithmetic.MINIMUM, Arithmetic.MAXIMUM)
_EXACT_ON_INTEGERS = (Arithmetic.ADD, Arithmetic.SUBTRACT, *_EXTREMES)
_LARGEST_EXACT_FACTOR = 256
_ZERO, _ONE, _SIX = np.float32(0), np.float32(1), np.float32(6)


def _cast(x: Images, *, SrcT: DType, DstT: DType, Truncate: bool) -> Images:
    if Truncate or not (SrcT.size <= 2 or dtypes.float32 in (SrcT, DstT)):
        raise UnfusableError("its cast does not go through float32")
    return _as(_as(x, Element.float32), ELEMENTS[DstT])


def _as(x: Images, element: Element) -> Images:
    return x if x.stage.element is element else x.with_values(native.cast(x.stage, element))


def _calculated(x: Images, op: Arithmetic, y: Array = _ZERO, swapped: bool = False) -> Images:
    element, operands = x.stage.element, _operands(x, y)
    is_exact = element in _FLOATS or (
        element in _SHORT_INTEGERS
        and (
            op in _EXACT_ON_INTEGERS
            or (op is Arithmetic.MULTIPLY and abs(operands).max() <= _LARGEST_EXACT_FACTOR)
        )
    )
    if not is_exact:
        raise UnfusableError(f"float32 would round its {dtype_of(x.stage)} values")
    stage = native.calculate(_as(x, Element.float32).stage, op, swapped, operands)
    return _as(x.with_values(stage), element)


def _operands(x: Images, y: Array) -> Array:
    """Return a matrix with a row for each image and a column for each channel, or one for all."""
    if not y.ndim:
        return floats(y).reshape(1, 1)
    sizes = (1,) * (len(x.shape) - y.ndim) + y.shape + (1,) * x.is_grey
    batch, pixel = sizes[: x.rows_axis], sizes[x.rows_axis :]
    for_images = math.prod(batch) == 1 or batch == x.shape[: x.rows_axis]
    if not (for_images and pixel in ((1, 1, 1), (1, 1, x.stage.shape[3]))):
        raise UnfusableError("its operand differs from pixel to pixel")
    return floats(y).reshape(-1, pixel[2])


def _unary(op: Arithmetic) -> Callable[[Images], Images]:
    return lambda x: _calculated(x, op)


def _binary(op: Arithmetic) -> Callable[[Any, Any], Images]:
    def rule(x: Any, y: Any) -> Images:
        images, operand, swapped = (x, y, False) if isinstance(x, Images) else (y, x, True)
        # Of 0 and -0, NumPy's extremes give the second, except in float16.
        swapped ^= op in _EXTREMES and images.stage.element is Element.float16
        return _calculated(images, op, operand, swapped)

    return rule


_subtract, _divide = _binary(Arithmetic.SUBTRACT), _binary(Arithmetic.DIVIDE)
_minimum, _maximum = map(_binary, _EXTREMES)


def _floor_divide(x: Any, y: Any) -> Images:
    if isinstance(x, Images) and x.stage.element in _SHORT_INTEGERS:
        return _as(_floor_divide(_as(x, Element.float32), y), x.stage.element)
    return _calculated(_divide(x, y), Arithmetic.FLOOR)


def _clip(x: Images, lowest: Array, highest: Array) -> Images:
    if lowest.ndim or highest.ndim or not lowest <= highest:
        return _maximum(_minimum(x, highest), lowest)
    # NumPy's `clip` keeps a zero's sign.
    at_least = _calculated(x, Arithmetic.MAXIMUM, lowest, swapped=True)
    return _calculated(at_least, Arithmetic.MINIMUM, highest, swapped=True)


def _add_bias(x: Images, bias: Array, *, data_format: str) -> Images:
    if data_format == "NCHW":
        bias = bias.reshape(-1, *[1] * (len(x.shape) - 2))
    return _calculated(x, Arithmetic.ADD, bias)


BINARY: dict[str, Rule] = {
    "Add": _binary(Arithmetic.ADD),
    "AddV2": _binary(Arithmetic.ADD),
    "Sub": _subtract,
    "Mul": _binary(Arithmetic.MULTIPLY),
    "Div": _divide,
    "RealDiv": _divide,
    "FloorDiv": _floor_divide,
    "Minimum": _minimum,
    "Maximum": _maximum,
    "SquaredDifference": lambda x, y: _calculated(_subtract(x, y), Arithmetic.SQUARE),
}
RULES: dict[str, Rule] = BINARY | {
    "Cast": _cast,
    "ClipByValue": _clip,
    "BiasAdd": _add_bias,
    "Relu": lambda x: _calculated(x, Arithmetic.MAXIMUM, _ZERO),
    "Relu6": lambda x: _clip(x, _ZERO, _SIX),
    "Reciprocal": lambda x: _divide(_ONE, x),
    "Abs": _unary(Arithmetic.ABS),
    "Neg": _unary(Arithmetic.NEGATE),
    "Square": _unary(Arithmetic.SQUARE),
    "Sqrt": _unary(Arithmetic.ROOT),
    "Floor": _unary(Arithmetic.FLOOR),
    "Ceil": _unary(Arithmetic.CEIL),
    "Round": _unary(Arithmetic.ROUND),
    "Rint": _unary(Arithmetic.ROUND),
}
