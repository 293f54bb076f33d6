"""The first values of variables. Given the same seeds, they are TensorFlow's numbers.

These are TensorFlow 1's forms. Those that changed in TensorFlow 2 have a twin that ends in `_v2`.
"""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any

from pixgraph._src.api import arrays, random, v1
from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType, DTypeLike
from pixgraph._src.core.shapes import ShapeLike, TensorShape
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

# The standard deviation of what is left of a unit normal once it is cut at -2 and 2.
_TRUNCATED_STDDEV = 0.8796256610342398


class Initializer(abc.ABC):
    """Makes a tensor of a given shape, in its own `dtype` unless the caller names another."""

    def __init__(self, dtype: DTypeLike = dtypes.float32) -> None:
        self.dtype = dtypes.as_dtype(dtype)

    def __call__(
        self, shape: ShapeLike, dtype: DTypeLike | None = None, partition_info: None = None
    ) -> Tensor:
        if partition_info is not None:
            raise NotImplementedError("pixgraph has no partitioned variables.")
        known = TensorShape(shape)
        if not known.is_fully_defined():
            raise ValueError(f"An initializer needs every size of its shape, got {known}.")
        sizes: Any = known.as_list()
        return self._make(sizes, self.dtype if dtype is None else dtypes.as_dtype(dtype))

    @abc.abstractmethod
    def _make(self, shape: list[int], dtype: DType) -> Tensor: ...


class zeros_initializer(Initializer):
    """Fills with 0."""

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        return arrays.zeros(shape, dtype)


class ones_initializer(Initializer):
    """Fills with 1."""

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        return arrays.ones(shape, dtype)


class constant_initializer(Initializer):
    """Fills with `value`, in row-major order. If that runs out, its last element is repeated.

    >>> pg.compat.v1.initializers.constant([1, 2, 3])([2, 2]).numpy().tolist()
    [[1.0, 2.0], [3.0, 3.0]]
    """

    def __init__(
        self, value: TensorLike = 0, dtype: DTypeLike = dtypes.float32, verify_shape: bool = False
    ) -> None:
        super().__init__(dtype)
        self.value, self._verify_shape = value, verify_shape

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        return v1.constant(self.value, dtype, shape, verify_shape=self._verify_shape)


class constant_initializer_v2(Initializer):
    """Fills with `value`, a scalar or one number for each element, by default in its own dtype."""

    def __init__(self, value: TensorLike = 0) -> None:
        super().__init__(arrays.constant_array(value, None).dtype)
        self.value = value

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        return arrays.constant(self.value, dtype, shape)


class random_uniform_initializer(Initializer):
    """Draws from [minval, maxval), which for floats is [0, 1) by default."""

    def __init__(
        self,
        minval: TensorLike = 0.0,
        maxval: TensorLike | None = None,
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
    ) -> None:
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        return random.uniform(shape, self.minval, self.maxval, dtype, self.seed)


class random_uniform_initializer_v2(random_uniform_initializer):
    """Draws from [minval, maxval). With a seed, every call draws the same numbers."""

    def __init__(
        self, minval: TensorLike = -0.05, maxval: TensorLike = 0.05, seed: int | None = None
    ) -> None:
        super().__init__(minval, maxval, seed)

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        if self.seed is None:
            return super()._make(shape, dtype)
        return random.stateless_uniform(shape, [self.seed, 0], self.minval, self.maxval, dtype)


class _Normal(Initializer):
    def __init__(
        self,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
    ) -> None:
        super().__init__(_floating(dtype))
        self.mean, self.stddev, self.seed = mean, stddev, seed


class random_normal_initializer(_Normal):
    """Draws from a normal distribution."""

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        return random.normal(shape, self.mean, self.stddev, dtype, self.seed)


class random_normal_initializer_v2(random_normal_initializer):
    """Draws from a normal distribution. With a seed, every call draws the same numbers."""

    def __init__(
        self, mean: TensorLike = 0.0, stddev: TensorLike = 0.05, seed: int | None = None
    ) -> None:
        super().__init__(mean, stddev, seed)

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        if self.seed is None:
            return super()._make(shape, dtype)
        return random.stateless_normal(shape, [self.seed, 0], self.mean, self.stddev, dtype)


class truncated_normal_initializer(_Normal):
    """Draws from a normal distribution, and again where that is two deviations or more out."""

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class variance_scaling_initializer(Initializer):
    """Draws weights of mean 0 and variance `scale / n`, for a shape of (..., inputs, outputs).

    `mode` says what n counts: the weights that lead to one output ("fan_in"), those that leave one
    input ("fan_out"), or the mean of the two ("fan_avg"). `distribution` is "uniform",
    "untruncated_normal" or "truncated_normal", for which "normal" is an older name.
    """

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
    ) -> None:
        super().__init__(_floating(dtype))
        self.scale, self.mode, self.seed = scale, mode, seed
        self.distribution = distribution.lower()
        if scale <= 0:
            raise ValueError(f"scale must be positive, got {scale}.")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be 'fan_in', 'fan_out' or 'fan_avg', got {mode!r}.")
        if self.distribution not in ("uniform", "untruncated_normal", "truncated_normal", "normal"):
            raise ValueError(
                "distribution must be 'uniform', 'untruncated_normal' or 'truncated_normal', "
                f"got {distribution!r}."
            )

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        variance = self.scale / max(1, _fans(shape)[self.mode])
        if self.distribution == "uniform":
            bound = math.sqrt(3 * variance)
            return random.uniform(shape, -bound, bound, dtype, self.seed)
        stddev = math.sqrt(variance)
        if self.distribution == "untruncated_normal":
            return random.normal(shape, 0.0, stddev, dtype, self.seed)
        return random.truncated_normal(shape, 0.0, stddev / _TRUNCATED_STDDEV, dtype, self.seed)


class glorot_uniform_initializer(variance_scaling_initializer):
    """Draws uniformly, with variance `2 / (fan_in + fan_out)`."""

    def __init__(self, seed: int | None = None, dtype: DTypeLike = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class glorot_normal_initializer(variance_scaling_initializer):
    """Draws from a truncated normal, with variance `2 / (fan_in + fan_out)`."""

    def __init__(self, seed: int | None = None, dtype: DTypeLike = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


class he_uniform(variance_scaling_initializer):
    """Draws uniformly, with variance `2 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(2.0, "fan_in", "uniform", seed)


class he_normal(variance_scaling_initializer):
    """Draws from a truncated normal, with variance `2 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(2.0, "fan_in", "truncated_normal", seed)


class lecun_uniform(variance_scaling_initializer):
    """Draws uniformly, with variance `1 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_in", "uniform", seed)


class lecun_normal(variance_scaling_initializer):
    """Draws from a truncated normal, with variance `1 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_in", "truncated_normal", seed)


class orthogonal_initializer(Initializer):
    """Draws `gain` times a matrix whose rows or columns, whichever are fewer, are orthonormal.

    The columns are along the last axis, and all the other axes together make the rows.
    """

    def __init__(
        self, gain: float = 1.0, seed: int | None = None, dtype: DTypeLike = dtypes.float32
    ) -> None:
        super().__init__(_floating(dtype))
        self.gain, self.seed = gain, seed

    def _make(self, shape: list[int], dtype: DType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"An orthogonal matrix needs two axes or more, got shape {shape}.")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        tall = [max(rows, columns), min(rows, columns)]
        q, r = ops.qr(random.normal(tall, dtype=dtype, seed=self.seed))
        q = q * ops.sign(ops.diag_part(r))  # The signs that QR happens to choose are biased.
        return self.gain * ops.reshape(arrays.transpose(q) if rows < columns else q, shape)


def _floating(dtype: DTypeLike) -> DType:
    dtype = dtypes.as_dtype(dtype)
    if not dtype.is_floating:
        raise ValueError(f"This initializer draws floats, got dtype {dtype.name}.")
    return dtype


def _fans(shape: Sequence[int]) -> dict[str, float]:
    """A vector's length counts as both its inputs and its outputs."""
    *window, inputs, outputs = shape if len(shape) > 1 else [math.prod(shape)] * 2
    fan_in, fan_out = inputs * math.prod(window), outputs * math.prod(window)
    return {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}
