"""Sorting along an axis."""

from __future__ import annotations

from pixgraph._src.api.arrays import all_axes
from pixgraph._src.api.sizes import as_size, named, rank_of, require, sizes_of
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def _sorted(values: TensorLike, axis: TensorLike, direction: str) -> tuple[Tensor, Tensor]:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be 'ASCENDING' or 'DESCENDING', got {direction!r}.")
    x = convert_to_tensor(values)
    chosen, rank = as_size(axis), rank_of(x)
    x = require(
        x,
        (chosen >= -rank) & (chosen < rank),
        "axis must be within the rank",
        axis=chosen,
        rank=rank,
    )
    ends = ops.pack([chosen % rank, rank - 1])
    swap = ops.tensor_scatter_update(all_axes(x), ends[:, None], ends[::-1])

    def falling(tensor: Tensor) -> Tensor:
        if direction == "DESCENDING":
            return tensor
        return ops.invert(tensor) if tensor.dtype.is_integer else -tensor

    x = ops.transpose(x, swap)
    ordered, indices = ops.top_kv2(falling(x), sizes_of(x, -1)[0])
    return ops.transpose(falling(ordered), swap), ops.transpose(indices, swap)


@bridged
def sort(
    values: TensorLike, axis: TensorLike = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    """Sort along `axis`, in the `direction` "ASCENDING" or "DESCENDING". NaN comes last."""
    return named(_sorted(values, axis, direction)[0], name)


@bridged
def argsort(
    values: TensorLike,
    axis: TensorLike = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return the int32 indices that would `sort` along `axis`. Ties always keep their order.

    Examples
    --------
    >>> pg.argsort([0.5, 0.9, 0.5], direction="DESCENDING").numpy().tolist()
    [1, 0, 2]
    """
    return named(_sorted(values, axis, direction)[1], name)
