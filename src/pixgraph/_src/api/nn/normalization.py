"""Statistics of activations, and scaling by them."""

from __future__ import annotations

from pixgraph._src.api.arrays import cast
from pixgraph._src.api.graph_mode import name_scope_v1
from pixgraph._src.api.nn.halves import widened
from pixgraph._src.api.reductions import reduce_mean, reduce_sum
from pixgraph._src.api.sizes import named
from pixgraph._src.api.v1 import either
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def moments(
    x: TensorLike,
    axes: TensorLike,
    shift: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the mean and the variance along `axes`. The variance divides by n, not by n - 1.

    `shift` has no effect, as in TensorFlow: the values are centred on their own mean.

    >>> [float(moment) for moment in pg.nn.moments([1.0, 5.0], [0])]
    [3.0, 4.0]
    """
    x = convert_to_tensor(x)
    # The results have TensorFlow's names, since checkpoints know their moving averages by those.
    with name_scope_v1(name, "moments"):
        wide = widened(x)
        mean = reduce_mean(wide, axes, True, "mean")
        variance = reduce_mean(ops.squared_difference(wide, mean), axes, keepdims, "variance")
        if not keepdims:
            mean = ops.reshape(mean, ops.shape(variance), "Squeeze")
            variance = named(variance, "Squeeze")
        return cast(mean, x.dtype), cast(variance, x.dtype)


@bridged
def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None,
    scale: TensorLike | None,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Return `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`, in x's dtype.

    All broadcast, and `scale` and `offset` may be None.
    """
    x = convert_to_tensor(x)
    gain = ops.rsqrt(convert_to_tensor(variance, dtype_hint=x.dtype) + variance_epsilon)
    if scale is not None:
        gain = gain * scale
    bias = -(gain * mean) if offset is None else ops.sub(offset, gain * mean)
    return ops.add_v2(x * cast(gain, x.dtype), cast(bias, x.dtype), name or "batchnorm")


@bridged
def l2_normalize(
    x: TensorLike,
    axis: TensorLike | None = None,
    epsilon: float = 1e-12,
    name: str | None = None,
    dim: TensorLike | None = None,
) -> Tensor:
    """Divide by the Euclidean norm along `axis` or over all, or by `sqrt(epsilon)` if that is more.

    `dim` is an older name of `axis`.
    """
    x = convert_to_tensor(x)
    squares = reduce_sum(ops.square(x), either(axis=axis, dim=dim), keepdims=True)
    return ops.mul(x, ops.rsqrt(ops.maximum(squares, epsilon)), name or "l2_normalize")
