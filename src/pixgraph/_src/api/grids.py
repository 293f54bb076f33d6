"""Evenly spaced numbers, and grids of them."""

from __future__ import annotations

from pixgraph._src.api import arrays
from pixgraph._src.api.sizes import Size, as_size, larger, named
from pixgraph._src.core.dispatch import unify
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def linspace(start: TensorLike, stop: TensorLike, num: Size, name: str | None = None) -> Tensor:
    """Return `num` numbers from `start` to `stop`, both included, along a new first axis."""
    first, last = unify(start, stop)
    count = as_size(num)
    step = (last - first) / arrays.cast(larger(count - 1, 1), first.dtype)
    first, last = (arrays.cast(end, step.dtype) for end in (first, last))
    along_first = ops.concat_v2([[count], ops.ones_like(ops.shape(step))], 0)
    steps = ops.reshape(ops.range(0, count, 1), along_first)
    is_last = (steps > 0) & ops.equal(steps, count - 1)  # Which the steps may miss by rounding.
    return named(ops.select_v2(is_last, last, first + step * arrays.cast(steps, step.dtype)), name)


@bridged
def meshgrid(*args: TensorLike, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    """Return each vector, repeated over the grid that they span. "xy" swaps its first two axes.

    >>> [grid.numpy().tolist() for grid in pg.meshgrid([1, 2, 3], [7, 8])]
    [[[1, 2, 3], [1, 2, 3]], [[7, 7, 7], [8, 8, 8]]]
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', got {indexing!r}.")
    axes = list(range(len(args)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = [ops.size(args[axis]) for axis in axes]
    return [
        ops.broadcast_to(ops.reshape(vector, [-1 if own == at else 1 for own in axes]), shape, name)
        for at, vector in enumerate(args)
    ]
