"""A plan, compiled anew for each set of shapes and small values that it is given."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from pixgraph._src.core import explaining, inference
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.plans import Slot, Slots, constant

_MOST_VARIANTS = 8


class Variants:
    """Once the cache is full, `general` runs the rest or, with none, the oldest variant goes."""

    def __init__(
        self,
        feeds: Slots,
        compile: Callable[[list[Slot]], Kernel],
        *,
        by_shape: Sequence[int] = (),
        by_value: Sequence[int] = (),
        general: Callable[[], Kernel] | None = None,
    ) -> None:
        """`by_shape` and `by_value` are positions of feeds, which `compile` is told about."""
        self._feeds = feeds
        self._compile = compile
        self._by_shape = by_shape
        self._by_value = by_value
        self._general = general
        self._kernels: dict[Hashable, Kernel] = {}
        self._lock = new_lock()

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        key: Hashable = tuple([arrays[at].shape for at in self._by_shape])
        if self._by_value:
            key = key, *[_fingerprint(arrays[at]) for at in self._by_value]
        return (self._kernels.get(key) or self._add(key, arrays))(*arrays)

    def _add(self, key: Hashable, arrays: Sequence[Array]) -> Kernel:
        with self._lock, explaining.compiling():
            if key not in self._kernels:
                if len(self._kernels) >= _MOST_VARIANTS:
                    if self._general:
                        return self._general()
                    del self._kernels[next(iter(self._kernels))]
                self._kernels[key] = self._compile(self._known(arrays))
            return self._kernels[key]

    def _known(self, arrays: Sequence[Array]) -> list[Slot]:
        known = [Slot(slot.dtype, is_weight=slot.is_weight) for slot in self._feeds]
        for at in self._by_shape:
            known[at].shape = arrays[at].shape
        for at in self._by_value:
            if _fingerprint(arrays[at]):
                known[at] = constant(np.array(arrays[at]))
        return known


def _fingerprint(array: Array) -> Hashable:
    shape, value = inference.of(array)
    return None if value is None else (shape, value.tobytes())
