"""Native stages: ops that compute a row at a time, pulling rows from the stage before them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, native
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import Op, R

ELEMENTS = {dtypes.as_dtype(x.name): x for x in native.Element} if native.IS_BUILT else {}
_DTYPES = {element: dtype for dtype, element in ELEMENTS.items()}


def stage(op: Op) -> Callable[[R], R]:
    """Define an op's native stage: its kernel, with a `Stage` for the image and for the result.

    An eager call is then a chain of that one stage. A rule returns None to leave a dtype to the
    portable kernel.
    """

    def define(rule: R) -> R:
        @functools.wraps(rule)
        def kernel(images: Array, *others: Any, **attrs: Any) -> Array:
            if (last := rule(source(images), *others, **attrs)) is None:
                return op.kernel(images, *others, **attrs)
            result = materialize(last)
            if images.ndim == 4:
                return result
            return result.reshape(images.shape[:-3] + result.shape[-min(images.ndim, 3) :])

        op.stage_rule = rule if native.IS_BUILT else None
        op.native(kernel)
        return rule

    return define


def source(images: Array) -> native.Stage:
    """Return a stage that reads an array whose last axes are height, width and channels.

    Only an array that is strided or misaligned is copied.
    """
    element = ELEMENTS[dtypes.of_numpy(images.dtype)]
    return native.source(np.ascontiguousarray(images), element)


def materialize(last: native.Stage) -> Array:
    """Run a chain of stages on the thread pool."""
    memory: Any = native.materialize(last)
    return np.ndarray(last.shape, dtype_of(last), memory)


def converted(images: native.Stage, dtype: DType) -> native.Stage:
    return native.convert(images, ELEMENTS[dtype])


def floats(values: Array) -> Array:
    """Return an array as the native module takes it: float32, contiguous and aligned."""
    values = np.ascontiguousarray(values, np.float32)
    return values if values.flags.aligned else values.copy()


def dtype_of(images: native.Stage) -> np.dtype[Any]:
    return dtypes.to_numpy(_DTYPES[images.element])
