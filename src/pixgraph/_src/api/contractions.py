"""Sums of products over chosen axes."""

from __future__ import annotations

import operator
from typing import Any

from pixgraph._src.api.sizes import named, rank_of, require
from pixgraph._src.api.sorting import argsort
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor, unify
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def einsum(
    equation: str, *inputs: TensorLike, name: str | None = None, optimize: str = "greedy"
) -> Tensor:
    """Multiply tensors, and sum over the labels that are not after the `->`, as NumPy's does.

    Tensors are paired from left to right, whatever `optimize` says.

    Examples
    --------
    >>> pg.einsum("...c,cd->...d", [[1, 2], [3, 4]], [[0, 1], [1, 0]]).numpy().tolist()
    [[2, 1], [4, 3]]
    """
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    if not arrow:
        once = sorted(label for label in given if label.isalpha() and given.count(label) == 1)
        wanted = "..." * ("..." in given) + "".join(once)
    terms = given.split(",")
    if len(terms) != len(inputs):
        raise ValueError(f"{equation!r} takes {len(terms)} tensors, got {len(inputs)}.")
    tensors = unify(*inputs)
    while len(tensors) > 2:
        later = "".join([*terms[2:], wanted, "."])
        kept = "".join(label for label in dict.fromkeys(terms[0] + terms[1]) if label in later)
        kept = kept.replace(".", "...")
        tensors[:2] = [ops.einsum(tensors[:2], f"{terms[0]},{terms[1]}->{kept}")]
        terms[:2] = [kept]
    return ops.einsum(tensors, f"{','.join(terms)}->{wanted}", name)


def _as_matrix(x: Tensor, axes: Any) -> tuple[Tensor, Tensor]:
    """Return `x` with the given axes as its columns, and the sizes of the other axes."""
    axes, rank = ops.reshape(convert_to_tensor(axes, dtypes.int32), [-1]), rank_of(x)
    count, from_front = ops.size(axes), axes - rank * ops.minimum(ops.sign(axes), 0)
    turns = ops.scatter_nd(from_front[:, None], ops.range(1, count + 1, 1), [rank])
    x = require(x, ops.equal(ops.sum(ops.sign(turns), 0), count), "axes must differ", axes=axes)
    x = ops.transpose(x, argsort(turns))
    kept, summed = ops.split_v(ops.shape(x), [-1, count], 0, 2)
    return ops.reshape(x, [ops.prod(kept, 0), ops.prod(summed, 0)]), kept


@bridged
def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> Tensor:
    """Sum the products of `a` and `b` along `axes`: a pair of lists, a list for each.

    A number n stands for the last n axes of `a`, and the first n of `b`.
    """
    if not isinstance(axes, Tensor | list | tuple) and not getattr(axes, "ndim", 0):
        if (count := operator.index(axes)) < 0:
            raise ValueError(f"axes must not be negative, got {count}.")
        axes = [*range(-count, 0)], [*range(count)]
    (left, rows), (right, columns) = map(_as_matrix, unify(a, b), (axes[0], axes[1]))
    product = ops.mat_mul(left, right, transpose_b=True)
    return named(ops.reshape(product, ops.concat_v2([rows, columns], 0)), name)
