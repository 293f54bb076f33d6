"""A native stage, which always has four axes, seen as a tensor of any rank from two up."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.native import Stage
from pixgraph._src.ops.image.stages import materialize, source

Sizes = tuple[int, ...]


class UnfusableError(Exception):
    """Says why a step has to run on its own kernel this time."""


@dataclass(slots=True)
class Images:
    stage: Stage
    shape: Sizes
    is_grey: bool  # The shape ends with the width, and not with the channels.

    @classmethod
    def of(cls, array: Array, *, is_grey: bool) -> Images:
        return cls(source(array[..., None] if is_grey else array), array.shape, is_grey)

    @property
    def rows_axis(self) -> int:
        """The axes before this one count images."""
        return len(self.shape) - 3 + self.is_grey

    def then(self, stage: Stage) -> Images:
        """Return the images that a later stage makes of these."""
        count, *sizes = stage.shape
        batch = (count,) if self.rows_axis == 1 else self.shape[: self.rows_axis]
        return Images(stage, (*batch, *sizes[: 3 - self.is_grey]), self.is_grey)

    def with_values(self, stage: Stage) -> Images:
        return type(self)(stage, self.shape, self.is_grey)

    def reshaped(self, shape: Sizes) -> Images:
        """Only axes of size 1, and those that count images, can change without a pixel moving."""
        for is_grey in (False, True):
            sizes = shape + (1,) * is_grey
            if (math.prod(sizes[:-3]), *sizes[-3:]) == self.stage.shape:
                return Images(self.stage, shape, is_grey)
        if shape == (math.prod(self.stage.shape[:3]), self.stage.shape[3]):
            return PixelList(self.stage, shape, is_grey=False)
        raise UnfusableError("it regroups rows, columns or channels")

    def computed(self) -> Array:
        return materialize(self.stage).reshape(self.shape)


class PixelList(Images):
    """Of shape [pixels, channels], on the way to a colour matrix and back."""

    @property
    def rows_axis(self) -> int:
        raise UnfusableError("its pixels are in a list")
