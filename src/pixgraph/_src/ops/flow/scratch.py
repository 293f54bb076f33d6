"""Mutable containers that last for one run. Their handles hold them, so none needs closing."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from pixgraph._src.core import dtypes, handles
from pixgraph._src.core.kernels import Array

# What a handle has been, over the generations of these ops.
REFERENCE, STRINGS, RESOURCE = "Ref(string)", "string", "resource"


class Scratch:
    def read(self) -> Array:
        """Return the pair of strings that an old handle is, with the container as the first."""
        return np.array([self, b""], object)

    def handle(self, kind: str) -> Any:
        if kind == RESOURCE:
            return handles.box(self, dtypes.resource)
        return self if kind == REFERENCE else self.read()

    @classmethod
    def behind(cls, handle: Any) -> Self:
        if isinstance(handle, cls):
            return handle
        is_strings = handle.dtype == object
        return handles.unbox(handles.box(handle.flat[0]) if is_strings else handle, cls)
