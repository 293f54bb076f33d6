"""The rules for the products that image functions are made of: colour matrices and filters."""

from __future__ import annotations

from collections.abc import Sequence

from pixgraph._src.backends.fused.images import Images, PixelList, UnfusableError
from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.native import Element
from pixgraph._src.core.registry import Rule
from pixgraph._src.ops.image.stages import floats
from pixgraph._src.ops.nn.correlation import MOST_NATIVE_TAPS


def _multiply(x: Images, matrix: Array, *, transpose_a: bool, transpose_b: bool) -> Images:
    is_colour = type(x) is PixelList and x.stage.element is Element.float32
    if not is_colour or transpose_a or transpose_b:
        raise UnfusableError("it is no colour matrix on float32 pixels")
    stage = native.multiply_pixels(x.stage, floats(matrix))
    return PixelList(stage, (x.shape[0], matrix.shape[1]), is_grey=False)


def _filter(
    x: Images,
    weights: Array,
    *,
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: str,
    data_format: str,
) -> Images:
    rows, columns, _, multiplier = weights.shape
    is_plain = {*strides, *dilations, multiplier} == {1} and padding in ("SAME", "VALID")
    if not is_plain or data_format != "NHWC" or x.is_grey or x.stage.element is not Element.float32:
        raise UnfusableError("it is no plain filter on float32 pixels")
    if rows * columns > MOST_NATIVE_TAPS:
        raise UnfusableError("its filter is too large")
    stage = x.stage
    if padding == "SAME":
        borders = (rows - 1) // 2, rows // 2, (columns - 1) // 2, columns // 2
        stage = native.pad(stage, *borders, bytes(4))
    return x.then(native.correlate(stage, floats(weights[..., 0])))


RULES: dict[str, Rule] = {"MatMul": _multiply, "DepthwiseConv2dNative": _filter}
