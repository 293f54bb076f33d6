"""Sums of products, written in Einstein's notation."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Dim, Dims, Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import unbroadcast
from pixgraph._src.ops.common import broadcast_shapes, widen_halves

# An axis is labelled by its letter or, within an ellipsis, by its place from the end of that.
_Labels: TypeAlias = list[str | int]


@op("Einsum", ["inputs: N * T"], ["output: T"], ["equation: string", "N: int >= 1", "T: type"])
def Einsum(inputs: list[Array], *, equation: str) -> Array:
    """Multiply two tensors, or take one, and sum over the labels that are not after the `->`.

    The axes that `...` stands for broadcast. A repeated label means a diagonal.
    """
    if inputs[0].dtype.hasobject:
        raise TypeError("the inputs must be numbers.")
    *given, wanted = _labels(equation, tuple(x.ndim for x in inputs))
    factors = list(map(widen_halves, inputs))
    if len(factors) == 1:
        return _arrange(factors[0], given[0], wanted)
    left, right = (
        dict(zip(labels, x.shape, strict=True)) for labels, x in zip(given, inputs, strict=True)
    )
    kept = list(dict.fromkeys(wanted))
    batch = [label for label in kept if label in left and label in right]
    rows = [label for label in kept if label not in right]
    columns = [label for label in kept if label not in left]
    summed = [label for label in left if label in right and label not in kept]
    # As matrices, since NumPy's own einsum does not hand a batch of them to BLAS.
    a = _as_matrices(factors[0], given[0], batch, rows, summed)
    b = _as_matrices(factors[1], given[1], batch, summed, columns)
    product = a @ b
    sizes = [*product.shape[:-2], *map(left.get, rows), *map(right.get, columns)]
    return _arrange(product.reshape(sizes), batch + rows + columns, wanted)


def _as_matrices(
    x: Array, labels: _Labels, batch: _Labels, rows: _Labels, columns: _Labels
) -> Array:
    x = _arrange(x, labels, batch + rows + columns)
    first, second = len(batch), len(batch) + len(rows)
    return x.reshape(
        *x.shape[:first], math.prod(x.shape[first:second]), math.prod(x.shape[second:])
    )


def _arrange(x: Array, labels: _Labels, wanted: _Labels) -> Array:
    """Take diagonals, sum, transpose and make diagonals, to give `x` the wanted labels."""
    distinct = list(dict.fromkeys(wanted))
    given, single, repeated = ([*map(labels.index, some)] for some in (labels, distinct, wanted))
    x = namespace(x).einsum(x, given, single)
    if distinct == wanted:
        return x
    result = np.zeros([x.shape[distinct.index(label)] for label in wanted], x.dtype)
    np.einsum(result, repeated, single)[...] = x
    return result


def _terms(equation: str, count: int) -> list[str]:
    """Return the subscripts of the inputs and of the output, with one dot for an ellipsis."""
    given, *wanted = equation.replace(" ", "").split("->")
    terms = [*given.split(","), *wanted]
    if count > 2 or len(wanted) != 1 or len(terms) != count + 1:
        raise ValueError(
            f"equation must be like 'ab->a' or 'ab,bc->ac', for {count} inputs, got {equation!r}."
        )
    if any("." in term.replace("...", "", 1) for term in terms):
        raise ValueError(
            f"a subscript can hold only one '...', and no other dot, got {equation!r}."
        )
    if unknown := set(wanted[0]) - set(given) - {"."}:
        raise ValueError(f"no input of {equation!r} has the label {min(unknown)!r}.")
    return [term.replace("...", ".") for term in terms]


@functools.lru_cache(256)
def _labels(equation: str, ranks: Sequence[int]) -> list[_Labels]:
    terms = _terms(equation, len(ranks))
    spare = [rank - len(term.replace(".", "")) for term, rank in zip(terms, ranks, strict=False)]
    found = []
    for term, count in zip(terms, [*spare, max(spare)], strict=True):
        before, dot, after = term.partition(".")
        if count < 0 or (count and not dot):
            raise ValueError(f"{equation!r} does not fit inputs of ranks {list(ranks)}.")
        labels: _Labels = [*before, *range(-count, 0), *after]
        found.append(labels)
    return found


@Einsum.shape
def _(inputs: list[Operand], *, equation: str) -> Shape:
    shapes: list[Dims] = []
    for x, term in zip(inputs, _terms(equation, len(inputs)), strict=False):
        if x.shape is None and "." in term:
            return None
        shapes.append(x.with_rank(len(term)) if x.shape is None else x.shape)
    *given, wanted = _labels(equation, tuple(map(len, shapes)))
    sizes: dict[Any, Dim] = {}
    for x, labels, dims in zip(inputs, given, shapes, strict=True):
        for label, size in zip(labels, dims, strict=True):
            if isinstance(label, int):
                (sizes[label],) = broadcast_shapes([(size,), (sizes.get(label, 1),)]) or ()
            elif size is not None and sizes.setdefault(label, size) != size:
                raise x.refuse(f"have size {sizes[label]} for {label!r} in {equation!r}")
    return tuple(map(sizes.get, wanted))


@Einsum.gradient("inputs")
def _(g: Tensor, inputs: list[Tensor], *, equation: str) -> list[Tensor]:
    def einsum(tensors: list[Tensor], terms: list[str], wanted: str) -> Tensor:
        return Einsum(tensors, equation=f"{','.join(terms)}->{wanted}".replace(".", "..."))

    *given, output = _terms(equation, len(inputs))
    gradients = []
    for at, (x, term) in enumerate(zip(inputs, given, strict=True)):
        # With the ellipsis in front, it can be summed as any broadcast is.
        own = "".join(dict.fromkeys("." + term))
        others, terms = (
            [g, *inputs[:at], *inputs[at + 1 :]],
            [output, *given[:at], *given[at + 1 :]],
        )
        reached = "".join(label for label in own if label in "".join([".", *terms]))
        like, full = einsum([x], [term], own), einsum(others, terms, reached)
        if reached != own:
            full = einsum([full, ops.OnesLike(like)], [reached, own], own)
        gradients.append(einsum([unbroadcast(full, like)], [own], term))
    return gradients
