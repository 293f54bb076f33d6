"""Hue, saturation and value, changed by one linear map through YIQ space."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core import dtypes, native
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, reshaped_like, sum_of_all, widened
from pixgraph._src.ops.common import widen_halves
from pixgraph._src.ops.image.colour import adjusted_rgb_shape
from pixgraph._src.ops.image.stages import stage

TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
TO_RGB = np.array(
    [[1, 0.95617069, 0.62143257], [1, -0.2726886, -0.64681324], [1, -1.103744, 1.70062309]]
)


def product(a: Array, b: Array) -> Array:
    """Multiply by a matrix of three rows, in an order that does not depend on the machine."""
    return a[..., :1] * b[0] + a[..., 1:2] * b[1] + a[..., 2:] * b[2]


def _matrix(turn: Array, saturation: Array, value: Array, dtype: np.dtype[np.floating]) -> Array:
    xp = namespace(turn)
    chroma, angle = value.astype(dtype) * saturation, turn.astype(np.float64)
    cos, sin = (chroma * wave(angle).astype(dtype) for wave in (xp.cos, xp.sin))
    change = xp.asarray([[value, 0, 0], [0, cos, -sin], [0, sin, cos]], dtype)
    return product(product(TO_RGB.astype(dtype), change), TO_YIQ.astype(dtype))


@op(
    "AdjustHsvInYiq",
    ["images: T", "delta_h: float", "scale_s: float", "scale_v: float"],
    ["output: T"],
    ["T: {half, float, double, signed, uint8}"],
)
def AdjustHsvInYiq(
    images: Array, turn: Array, saturation: Array, value: Array, *, T: DType
) -> Array:
    """Turn the hue of RGB images by `delta_h` radians, and scale their saturation and value."""
    if not T.is_floating:
        raise TypeError("images must be floats. Convert them with pg.image.convert_image_dtype.")
    wide = widen_halves(images)
    return product(wide, _matrix(turn, saturation, value, wide.dtype).T)


@AdjustHsvInYiq.shape
def _(images: Operand, turn: Operand, saturation: Operand, value: Operand) -> Shape:
    saturation.with_rank(0)
    value.with_rank(0)
    return adjusted_rgb_shape(images, turn)


@stage(AdjustHsvInYiq)
def _(
    images: native.Stage, turn: Array, saturation: Array, value: Array, *, T: DType
) -> native.Stage | None:
    if not T.is_floating or T is dtypes.float64:
        return None
    return native.mix_channels(images, _matrix(turn, saturation, value, np.dtype(np.float32)))


def _parts(turn: Tensor, dtype: DType) -> tuple[Tensor, Tensor, Tensor]:
    """Return the maps to a pixel's luma, to its turned chroma, and to how that turns."""
    luma, chroma, quarter_turn = (
        ops.Cast(TO_RGB @ np.array(change) @ TO_YIQ, DstT=dtype)
        for change in (np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, -1], [0, 1, 0]])
    )
    cos, sin = ops.Cos(cast(turn, dtype)), ops.Sin(cast(turn, dtype))
    return luma, cos * chroma + sin * quarter_turn, cos * quarter_turn - sin * chroma


@AdjustHsvInYiq.gradient("images", "delta_h", "scale_s", "scale_v")
def _(g: Tensor, images: Tensor, turn: Tensor, *scales: Tensor) -> list[Tensor]:
    g, pixels = (ops.Reshape(widened(x), [-1, 3]) for x in (g, images))
    saturation, value = (cast(scale, g.dtype) for scale in scales)
    luma, chroma, turning = _parts(turn, g.dtype)
    unscaled = luma + saturation * chroma
    by_matrix = ops.MatMul(g, pixels, transpose_a=True)
    changes = value * saturation * turning, value * chroma, unscaled
    return [
        cast(reshaped_like(ops.MatMul(g, value * unscaled), images), images.dtype),
        *(cast(sum_of_all(by_matrix * change), turn.dtype) for change in changes),
    ]


AdjustHsvInYiq.alias("Addons>AdjustHsvInYiq", attrs=["T: {floats, signed, uint8}"])
