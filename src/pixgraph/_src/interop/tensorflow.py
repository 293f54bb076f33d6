"""TensorFlow's own tensors. An eager one is an array like any other."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array


def as_array(value: Any) -> Array:
    try:
        # NumPy's own strings drop trailing zero bytes, and only `numpy()` copies.
        return (
            np.array(value.numpy(), object) if value.dtype.name == "string" else np.asarray(value)
        )
    except (AttributeError, NotImplementedError):
        raise TypeError(
            "a symbolic tf.Tensor has no value for pixgraph to compute with. In tf.data or "
            "tf.function, call tf.numpy_function(lambda x: f(x).numpy(), [x], tf.float32). "
            "docs/frameworks.md has the whole recipe."
        ) from None
