"""Warps that move each pixel its own way: by a field of flow, or by a few control points."""

from __future__ import annotations

import numpy as np

from pixgraph._src.api.arithmetic import clip_by_value, matmul
from pixgraph._src.api.arrays import as_number, cast, concat, stack
from pixgraph._src.api.image.batches import as_batch, only_batch
from pixgraph._src.api.sizes import Size, equal, named, require, sizes_of, with_last_size, with_rank
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor, unify
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

_LEAST_SQUARED_DISTANCE = 1e-10


def _sample(images: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """Read [batch, count] positions."""
    if not images.dtype.is_floating:
        raise TypeError(f"The images must be floats, got {images.dtype.name}. Use pg.cast.")
    batch, height, width, channels = sizes_of(images, 0, 1, 2, 3)
    fits = (height >= 2) & (width >= 2)
    images = require(images, fits, "The images must be 2 x 2 or larger", height=height, width=width)

    def cell(position: Tensor, size: Size) -> tuple[Tensor, Tensor]:
        low = clip_by_value(ops.floor(position), 0, cast(size - 2, position.dtype))
        fraction = clip_by_value(cast(position - low, images.dtype), 0, 1)
        return cast(low, dtypes.int32), fraction[..., None]

    (top, down), (left, across) = cell(y, height), cell(x, width)
    first = (ops.range(0, batch, 1)[:, None] * height + top) * width + left
    pixels = ops.reshape(images, [batch * height * width, channels])

    def lerp(start: Tensor, end: Tensor, fraction: Tensor) -> Tensor:
        return (end - start) * fraction + start

    upper, lower = (
        lerp(ops.gather_v2(pixels, row, 0), ops.gather_v2(pixels, row + 1, 0), across)
        for row in (first, first + width)
    )
    return lerp(upper, lower, down)


@bridged
def interpolate_bilinear(
    grid: TensorLike, query_points: TensorLike, indexing: str = "ij", name: str | None = None
) -> Tensor:
    """Read a batch of float images at [batch, count, 2] points. Outside, the edge is repeated.

    A point is (row, column) if `indexing` is "ij", and (column, row) if it is "xy".
    """
    if indexing not in ("ij", "xy"):
        raise ValueError(f"indexing must be 'ij' or 'xy', got {indexing!r}.")
    points = with_rank(convert_to_tensor(query_points), "query_points", 3, 3)
    coordinates = ops.unpack(with_last_size(points, "query_points", 2), 2, -1)
    y, x = coordinates if indexing == "ij" else coordinates[::-1]
    return named(_sample(only_batch(grid, "grid"), y, x), name)


def _pixel_positions(height: Size, width: Size, dtype: DType) -> tuple[Tensor, Tensor]:
    y, x = (cast(ops.range(0, size, 1), dtype) for size in (height, width))
    return y[:, None], x


@bridged
def dense_image_warp(image: TensorLike, flow: TensorLike, name: str | None = None) -> Tensor:
    """Move a batch of float images by `flow`, [batch, height, width, 2], in pixels of (dy, dx).

    Output pixel (y, x) reads the input at (y - dy, x - dx). Outside, the edge is repeated.
    """
    images, flow = only_batch(image, "image"), with_last_size(only_batch(flow, "flow"), "flow", 2)
    batch, height, width, channels = sizes_of(images, 0, 1, 2, 3)
    positions = zip(
        _pixel_positions(height, width, flow.dtype), ops.unpack(flow, 2, -1), strict=True
    )
    y, x = (ops.reshape(own - moved, [batch, height * width]) for own, moved in positions)
    return ops.reshape(_sample(images, y, x), [batch, height, width, channels], name)


def _radial_basis(first: Tensor, second: Tensor, order: int) -> Tensor:
    """Return r ** order, times log(r) for an even order, for each pair of points r apart."""
    (dims,) = sizes_of(second, -1)
    if isinstance(dims, Tensor):
        squared = ops.sum(ops.squared_difference(first[:, :, None], second[:, None]), -1)
    else:  # Several times as fast as a sum along so short an axis.
        axes = ((first[..., axis, None], second[:, None, :, axis]) for axis in range(dims))
        squared = ops.add_n([ops.squared_difference(*pair) for pair in axes])
    positive = ops.maximum(squared, _LEAST_SQUARED_DISTANCE)
    if order % 2:
        return positive ** (order / 2)
    return 0.5 * (squared if order == 2 else squared ** (order // 2)) * ops.log(positive)


@bridged
def interpolate_spline(
    train_points: TensorLike,
    train_values: TensorLike,
    query_points: TensorLike,
    order: int,
    regularization_weight: TensorLike = 0.0,
    name: str = "interpolate_spline",
) -> Tensor:
    """Fit a polyharmonic spline to values at points, and return its values at other points.

    All are [batch, count, dimensions]. An `order` of 2 is the thin-plate spline. It passes through
    the given values, unless `regularization_weight` trades that for smoothness.
    """
    points, values, queries = (
        ops.ensure_shape(x, [None] * 3) for x in unify(train_points, train_values, query_points)
    )
    count, dims = sizes_of(points, 1, 2)
    (given,) = sizes_of(queries, 2)
    queries = require(
        queries, equal(given, dims), "All points must be of one size", query=given, train=dims
    )

    def terms(at: Tensor) -> Tensor:
        return concat([_radial_basis(at, points, order), at, ops.ones_like(at[..., :1])], 2)

    # The last rows ask that the radial terms add no plane of their own.
    fit, free = terms(points), [[0, 0], [0, 0], [0, dims + 1]]
    index = ops.range(0, count, 1)
    diagonal = cast(ops.equal(index[:, None], index), points.dtype)[None]
    smoothing = ops.pad(diagonal * as_number(regularization_weight, points.dtype), free)
    planes = ops.pad(ops.transpose(fit[:, :, count:], [0, 2, 1]), free)
    targets = ops.pad(values, [[0, 0], [0, dims + 1], [0, 0]])
    weights = ops.matrix_solve(concat([fit + smoothing, planes], 1), targets)
    return named(matmul(terms(queries), weights), name)


@bridged
def sparse_image_warp(
    image: TensorLike,
    source_control_point_locations: TensorLike,
    dest_control_point_locations: TensorLike,
    interpolation_order: int = 2,
    regularization_weight: TensorLike = 0.0,
    num_boundary_points: int = 0,
    name: str = "sparse_image_warp",
) -> tuple[Tensor, Tensor]:
    """Bend float images so that each source point moves to its destination. Returns the flow too.

    The points are [batch, count, 2], as (row, column). A spline fills in the flow between them.
    `num_boundary_points` pins the corners if it is 1, and that many steps along each edge if more.
    """
    images, restore = as_batch(image, least_rank=2)
    batch, height, width = sizes_of(images, 0, 1, 2)
    sources, places = unify(source_control_point_locations, dest_control_point_locations)
    flows = places - sources
    if num_boundary_points > 0:
        lattice = np.indices([num_boundary_points + 1] * 2).reshape(2, -1).T / num_boundary_points
        border = lattice[((lattice == 0) | (lattice == 1)).any(axis=1)]
        pins = cast([height - 1, width - 1], places.dtype) * border
        places = concat([places, ops.broadcast_to(pins, [batch, len(border), 2])], 1)
        flows = ops.pad(flows, [[0, 0], [0, len(border)], [0, 0]])
    grid = [
        ops.broadcast_to(x, [batch, height, width])
        for x in _pixel_positions(height, width, places.dtype)
    ]
    pixels = ops.reshape(stack(grid, -1), [batch, height * width, 2])
    flow = interpolate_spline(places, flows, pixels, interpolation_order, regularization_weight)
    flow = ops.reshape(flow, [batch, height, width, 2])
    return restore(dense_image_warp(images, flow), name), flow
