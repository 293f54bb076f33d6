"""Separable filters. Each resize is one, and so is its gradient: the same weights, transposed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixgraph._src.core import deadlines, native
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.kernels import Array, namespace, replaceable
from pixgraph._src.ops.image.geometry import along_axis

REMEMBERED_FILTERS = 32


class Taps(NamedTuple):
    """A sparse matrix: output i sums weights[i, k] * input[pixels[i, k]], in order of k.

    A tap of weight 0 is not read, so it spreads no NaN.
    """

    pixels: Array
    weights: Array
    inputs: int

    @classmethod
    def clamped(cls, pixels: Array, weights: Array, inputs: int) -> Taps:
        """Make taps that read the nearest edge pixel where they fall outside."""
        inside = np.clip(pixels.astype(np.float64), 0, inputs - 1)
        return cls(
            inside.astype(np.int32, order="C"), weights.astype(np.float32, order="C"), inputs
        )

    def transposed(self) -> Taps:
        outputs, slots = np.nonzero(self.weights)
        order = np.argsort(self.pixels[outputs, slots], kind="stable")
        outputs, slots = outputs[order], slots[order]
        owners = self.pixels[outputs, slots]
        ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        shape = self.inputs, ranks.max(initial=0) + 1
        pixels, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        pixels[owners, ranks], weights[owners, ranks] = outputs, self.weights[outputs, slots]
        return Taps(pixels, weights, len(self.pixels))

    def apply(self, images: Array, axis: int) -> Array:
        return sum_of_taps(images, self.pixels.T, self.weights.T.astype(images.dtype), axis)


def one_tap(images: Array, pixels: Array, weights: Array, axis: int) -> Array:
    xp, weights = namespace(images), along_axis(axis, weights)
    return xp.where(weights != 0, xp.take(images, pixels, axis) * weights, 0)


@replaceable
def sum_of_taps(images: Array, pixels: Array, weights: Array, axis: int) -> Array:
    total = 0
    for tap in zip(pixels, weights, strict=True):
        deadlines.check()
        total += one_tap(images, *tap, axis)
    return total


@dataclass(frozen=True)
class Filter:
    """The order of the two passes and the final `gain` are what decide the rounding."""

    rows: Taps
    columns: Taps
    columns_first: bool = False
    gain: float = 1

    @cached_property
    def transposed(self) -> Filter:
        # The pass along the rows is the slower, so it gets the fewer of them.
        grows = self.rows.inputs > len(self.rows.pixels)
        return Filter(self.rows.transposed(), self.columns.transposed(), grows, self.gain)

    def apply(self, images: Array) -> Array:
        """Filter in the dtype of `images`."""
        if self.columns_first:
            return self.rows.apply(self.columns.apply(images, 2), 1) * self.gain
        return self.columns.apply(self.rows.apply(images, 1) * self.gain, 2)

    def stage(self, images: native.Stage) -> native.Stage:
        """Filter in float32."""
        if self.columns_first:
            images = native.filter_columns(images, *self.columns[:2])
        images = native.filter_rows(images, *self.rows[:2], self.gain)
        return images if self.columns_first else native.filter_columns(images, *self.columns[:2])


def normalised(weights: Array) -> Array:
    """Scale each output's weights to add up to 1, unless they add up to next to nothing."""
    total = weights.cumsum(axis=1)[:, -1:]  # In order, unlike `sum`.
    return np.where(np.abs(total) >= 1000 * np.finfo(np.float32).tiny, weights * (1 / total), 0)
