"""The ops take batches of images. These functions let their callers take single ones too."""

from __future__ import annotations

from collections.abc import Callable

from pixgraph._src.api.arrays import cast, ones
from pixgraph._src.api.sizes import named, require, sizes_of, with_rank
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def as_images(images: TensorLike, least: int = 3, most: int | None = 4) -> Tensor:
    """Return a tensor whose last axes are a height, a width and channels, none of them empty."""
    x = with_rank(convert_to_tensor(images, name="image"), "An image", least, most)
    sizes = ops.shape(x)[-3:] if x.ndim is None else sizes_of(x, -3, -2, -1)
    if isinstance(sizes, list) and any(isinstance(size, Tensor) for size in sizes):
        sizes = convert_to_tensor(sizes)
    filled = sizes > 0 if isinstance(sizes, Tensor) else min(sizes) > 0
    return require(x, filled, "An image must have a row, a column and a channel", sizes=sizes)


def as_batch(images: TensorLike, least_rank: int = 3) -> tuple[Tensor, Callable[..., Tensor]]:
    """Return [batch, height, width, channels], and the function that undoes this for a result.

    Rank 3 has no batch, and rank 2 no channels either. That function may be given a name too.
    """
    x = with_rank(convert_to_tensor(images, name="images"), "An image", least_rank, 4)
    if x.ndim is None:
        no_batch, no_channels = (cast(ops.rank(x) <= rank, dtypes.int32) for rank in (3, 2))
        front, back = (ones([count], dtypes.int32) for count in (no_batch, no_channels))
        batch = ops.reshape(x, ops.concat_v2([front, ops.shape(x), back], 0))
        batch.set_shape([None] * 4)
        return batch, lambda y, name=None: ops.reshape(
            y, ops.shape(y)[no_batch : 4 - no_channels], name
        )
    if x.ndim == 4:
        return x, lambda y, name=None: named(y, name)
    added = [0] if x.ndim == 3 else [0, 3]
    batch = ops.expand_dims(x if x.ndim == 3 else ops.expand_dims(x, 2), 0)
    return batch, lambda y, name=None: ops.squeeze(y, added, name)


def only_batch(images: TensorLike, name: str) -> Tensor:
    return ops.ensure_shape(with_rank(convert_to_tensor(images), name, 4, 4), [None] * 4)
