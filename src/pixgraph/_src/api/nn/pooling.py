"""The largest or the mean value in each window of a batch of images."""

from __future__ import annotations

from pixgraph._src.api.nn.windows import Padding, PerAxis, window_attrs
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def max_pool2d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """Return each channel's largest value in windows of `ksize`, which slide as in `conv2d`.

    >>> row = pg.reshape([-1.0, -4.0, -3.0], [1, 1, 3, 1])
    >>> pg.nn.max_pool2d(row, 2, 2, "SAME").numpy().ravel().tolist()  # Padding never counts.
    [-1.0, -3.0]
    """
    attrs = window_attrs(padding, data_format, ksize=ksize, strides=strides)
    return ops.max_pool(input, **attrs, name=name)


@bridged
def avg_pool2d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """Return each channel's mean in windows of `ksize`, over the pixels and not the padding."""
    if not isinstance(padding, str):
        raise ValueError(f"An average's padding must be 'SAME' or 'VALID', got {padding!r}.")
    attrs = window_attrs(padding, data_format, ksize=ksize, strides=strides)
    return ops.avg_pool(input, **attrs, name=name)
