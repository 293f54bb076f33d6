"""The filter kernels of ScaleAndTranslate, and the taps that they give along an axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array
from pixgraph._src.ops.image.filters import Taps, normalised

_PI = np.float32(np.pi)


class Kernel(NamedTuple):
    """The two functions take a distance that is not negative."""

    radius: float
    weight: Callable[[Array], Array]
    slope: Callable[[Array], Array]


def _sine(x: Array) -> Array:
    """The C library's float32 sine, as in TensorFlow. NumPy's differs in the last bit."""
    if not native.IS_BUILT:  # Rounded from float64, it is nearly always the same.
        return np.sin(np.asarray(x, np.float32), dtype=np.float64).astype(np.float32)
    sines = np.array(x, np.float32, order="C")
    native.take_sines(sines)
    return sines


def _lanczos(lobes: int) -> Kernel:
    def weight(x: Array) -> Array:
        windowed = lobes * _sine(_PI * x) * _sine(_PI * x / lobes) / (_PI * _PI * x * x)
        return np.where(x > lobes, 0, np.where(x <= 1e-3, 1, windowed))

    def slope(x: Array) -> Array:
        terms = (
            np.sinc(a) * (np.cos(np.pi * b) - np.sinc(b))
            for a, b in [(x, x / lobes), (x / lobes, x)]
        )
        return np.where((x > 0) & (x < lobes), sum(terms) / x, 0)

    return Kernel(lobes, weight, slope)


def _polynomials(*pieces: list[float]) -> Kernel:
    """Each holds for one unit of distance."""

    def derivative(order: int) -> Callable[[Array], Array]:
        return lambda x: np.select(
            [x < end + 1 for end in range(len(pieces))],
            [np.polyval(np.polyder(np.array(p, np.float32), order), x) for p in pieces],
        )

    return Kernel(len(pieces), derivative(0), derivative(1))


def _gaussian(x: Array) -> Array:
    return np.where(x < 1.5, np.exp(-2 * x * x, dtype=np.float64), 0)


KERNELS = {
    "lanczos1": _lanczos(1),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
    "gaussian": Kernel(1.5, _gaussian, lambda x: -4 * x * _gaussian(x)),
    "box": Kernel(1, lambda x: np.heaviside(0.5 - x, 0.5), np.zeros_like),
    "triangle": _polynomials([-1, 1]),
    "keyscubic": _polynomials([1.5, -2.5, 0, 1], [-0.5, 2.5, -4, 2]),
    "mitchellcubic": _polynomials([7 / 6, -2, 0, 8 / 9], [-7 / 18, 2, -10 / 3, 16 / 9]),
}


class Sampling:
    """How the pixels along one axis are weighed. It is all in float32, as in TensorFlow."""

    def __init__(
        self, old: int, new: int, scale: float, shift: float, kernel: str, antialias: bool
    ) -> None:
        self._old, self._kernel = old, KERNELS[kernel]
        self._step = step = 1 / np.float32(scale)
        self._width = width = max(step, np.float32(1)) if antialias else np.float32(1)
        centre = (np.arange(new).astype(np.float32)[:, None] + 0.5) * step - step * np.float32(
            shift
        )
        inside = (centre >= 0) & (centre <= old)
        self._centre = centre = np.where(inside, centre, 0)
        reach = self._kernel.radius * width
        first = np.clip(np.ceil(centre - reach - 0.5), 0, old - 1)
        last = np.clip(np.floor(centre + reach - 0.5), 0, old - 1)
        self._pixels = first + np.arange((last - first).max() + 1, dtype=np.float32)
        self._counts = inside & (self._pixels <= last)
        self._offsets = (self._pixels + 0.5 - centre) * (1 / width)
        self._weights = self._kernel.weight(np.abs(self._offsets)).astype(np.float32) * self._counts
        self.taps = Taps.clamped(self._pixels, normalised(self._weights), old)

    def slopes(self) -> list[Taps]:
        """Return the derivatives of `taps` for the scale and for the translation."""
        offsets = self._offsets.astype(np.float64) - 1e-9  # At a corner, towards the next pixel.
        by_offset = self._kernel.slope(np.abs(offsets)) * np.sign(offsets) * self._counts
        total = self._weights.sum(1, keepdims=True)
        by_scale = self._centre / self._width + offsets * (self._width > 1)
        changes = (by_offset * self._step * motion for motion in (by_scale, 1 / self._width))
        shares = (change - self.taps.weights * change.sum(1, keepdims=True) for change in changes)
        return [
            Taps.clamped(self._pixels, np.where(total != 0, x / total, 0), self._old)
            for x in shares
        ]
