"""Connected regions: their labels, their measurements, and distances within them."""

from __future__ import annotations

from typing import NamedTuple

from pixgraph._src.api.arrays import cast
from pixgraph._src.api.image.batches import as_batch
from pixgraph._src.api.sizes import sizes_of, with_rank
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops
from pixgraph._src.ops.image import regions


class RegionProperties(NamedTuple):
    """Row i of each describes the region with label i + 1."""

    areas: Tensor
    """The number of pixels, as int64."""
    boxes: Tensor
    """[top, left, bottom, right], as int32, such that image[top:bottom, left:right] holds it."""
    centroids: Tensor
    """The mean (y, x) of its pixels, as float32."""
    images: Tensor
    """The index in the batch of the image that it is in, as int32."""


def _as_planes(images: TensorLike, name: str) -> tuple[Tensor, Tensor]:
    x = with_rank(convert_to_tensor(images), name, 2, 3)
    count = ops.prod(ops.shape(x)[:-2], 0)
    return x, x if x.ndim == 3 else ops.reshape(x, [count, *sizes_of(x, -2, -1)])


@bridged
def connected_components(
    images: TensorLike, name: str | None = None, *, connectivity: int = 4
) -> Tensor:
    """Label the regions of equal, non-zero pixels.

    Parameters
    ----------
    images : tensor of shape (height, width) or (batch, height, width)
    connectivity : 4 joins pixels that share an edge, and 8 those that share a corner too.

    Returns
    -------
    labels : int32 tensor of the same shape
        0 for zero pixels. Regions count from 1 in row-major order, on through the batch.

    >>> image = [[7, 7, 0], [0, 5, 7]]
    >>> pg.addons.image.connected_components(image).numpy().tolist()
    [[1, 1, 0], [0, 2, 3]]
    >>> pg.addons.image.connected_components(image, connectivity=8).numpy().tolist()
    [[1, 1, 0], [0, 2, 1]]
    """
    labellers = {4: regions.AddonsImageConnectedComponents, 8: regions.EightConnectedComponents}
    if connectivity not in labellers:
        raise ValueError(f"connectivity must be 4 or 8, got {connectivity!r}.")
    x, planes = _as_planes(images, "images")
    return ops.reshape(cast(labellers[connectivity](planes), dtypes.int32), ops.shape(x), name)


@bridged
def region_properties(labels: TensorLike) -> RegionProperties:
    """Measure each region of what `connected_components` returned.

    A label that does not occur, below one that does, has zeros and a centroid of NaN.

    >>> found = pg.addons.image.region_properties([[1, 1, 0], [0, 0, 2]])
    >>> found.areas.numpy().tolist(), found.boxes.numpy().tolist(), found.centroids.numpy().tolist()
    ([2, 1], [[0, 0, 1, 2], [1, 2, 2, 3]], [[0.0, 0.5], [1.0, 2.0]])
    """
    return RegionProperties(*regions.MeasureRegions(_as_planes(labels, "labels")[1]))


@bridged
def euclidean_dist_transform(
    images: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None
) -> Tensor:
    """Return each pixel's distance from the nearest zero, for uint8 images of rank 2, 3 or 4.

    In a channel with no zero, it is the square root of the largest `dtype`.
    """
    batch, restore = as_batch(convert_to_tensor(images, dtype_hint=dtypes.uint8), least_rank=2)
    return restore(ops.addons_euclidean_distance_transform(batch, dtype), name)
