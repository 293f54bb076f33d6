"""Random tensors. Given the same seeds, they hold TensorFlow's numbers."""

from __future__ import annotations

import random
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from pixgraph._src.api.arrays import shape_tensor, stack
from pixgraph._src.api.sizes import named
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.dispatch import apply, convert_to_tensor
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.graph import Graph, get_default_graph
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops
from pixgraph._src.ops import random as random_ops

_LARGEST_SEED = 2**31 - 1
_GLOBAL_SEED_IF_NONE = 87654321

# From the name of a distribution, its shape, its other inputs and its dtype, to the numbers.
_Source = Callable[[str, Tensor, list[Tensor], dtypes.DType], Tensor]
_STATELESS_NAMES = {"RandomStandardNormal": "RandomNormal"}


class _Eager:
    seed: int | None = None
    op_seeds = random.Random()


_seeds_given_in: weakref.WeakKeyDictionary[Graph, int] = weakref.WeakKeyDictionary()


def set_seed(seed: int | None) -> None:
    """Make the random ops that follow repeatable, or with None unpredictable again.

    While a graph is being built, this is the seed of that graph alone.
    """
    if not context.executing_eagerly():
        get_default_graph().seed = seed
        return
    _Eager.seed = seed
    _Eager.op_seeds.seed(None if seed is None else int(seed))
    random_ops.restart_streams(None if seed is None else int(seed) % _LARGEST_SEED)


def seed_attrs(op_seed: int | None) -> dict[str, int]:
    """Return an op's two attrs. Two zeros stand for no seed."""
    graph = None if context.executing_eagerly() else get_default_graph()._outermost
    inherits = graph is None or (graph.building_function and graph.seed is None)
    seed = _Eager.seed if inherits or graph is None else graph.seed
    if op_seed is None:
        if seed is None:
            return {"seed": 0, "seed2": 0}
        if graph is None:
            op_seed = _Eager.op_seeds.randint(0, _LARGEST_SEED)
        else:
            op_seed = _seeds_given_in[graph] = _seeds_given_in.get(graph, -1) + 1
    first = int(_GLOBAL_SEED_IF_NONE if seed is None else seed) % _LARGEST_SEED
    second = int(op_seed) % _LARGEST_SEED
    return {"seed": first, "seed2": second if first or second else _LARGEST_SEED}


def _keyed(key: TensorLike, counter: TensorLike, alg: int) -> _Source:
    def draw(kind: str, shape: Tensor, bounds: list[Tensor], dtype: dtypes.DType) -> Any:
        op_type = f"Stateless{_STATELESS_NAMES.get(kind, kind)}V2"
        return apply(op_type, [shape, key, counter, alg, *bounds], {"dtype": dtype})

    return draw


def _is_used_once(op_seed: int | None, seeds: dict[str, int]) -> bool:
    """Such seeds never come again, so a stateful op would leave its state behind for nothing."""
    return op_seed is None and any(seeds.values()) and context.executing_eagerly()


def _stateful(seed: int | None) -> _Source:
    seeds = seed_attrs(seed)
    if _is_used_once(seed, seeds):
        key = np.array([random_ops.key_of(seeds["seed"])], np.uint64)
        counter = np.array([0, seeds["seed2"]], np.uint64)
        return _keyed(key, counter, random_ops.PHILOX)
    return lambda kind, shape, bounds, dtype: apply(
        kind, [shape, *bounds], {"dtype": dtype, **seeds}
    )


def _stateless(seed: TensorLike, alg: str | int | None) -> _Source:
    algorithms = {"philox": random_ops.PHILOX, "autoselect": random_ops.AUTO_SELECT}
    number = algorithms.get(str(alg or "autoselect").lower().replace("_", ""), alg)
    if not isinstance(number, int) or number not in algorithms.values():
        raise ValueError(f"alg must be 'philox' or 'auto_select', got {alg!r}.")
    return _keyed(*ops.stateless_random_get_key_counter(seed), number)


def _uniform(source: _Source, shape: TensorLike, low: Any, high: Any, dtype: DTypeLike) -> Tensor:
    dtype = dtypes.as_dtype(dtype)
    if dtype.is_integer and (low is None or high is None):
        raise ValueError("Random integers need both minval and maxval.")
    if high is None and isinstance(low, int) and low == 0:
        return source("RandomUniform", shape_tensor(shape), [], dtype)
    start, stop = (convert_to_tensor(x, dtype) for x in (low, 1 if high is None else high))
    if dtype.is_integer:
        return source("RandomUniformInt", shape_tensor(shape), [start, stop], dtype)
    return source("RandomUniform", shape_tensor(shape), [], dtype) * (stop - start) + start


def _normal(
    source: _Source, kind: str, shape: TensorLike, mean: Any, stddev: Any, dtype: DTypeLike
) -> Tensor:
    centre, spread = (convert_to_tensor(x, dtype) for x in (mean, stddev))
    return source(kind, shape_tensor(shape), [], dtypes.as_dtype(dtype)) * spread + centre


@bridged
def uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draw from [minval, maxval), which for floats is [0, 1) by default."""
    return named(_uniform(_stateful(seed), shape, minval, maxval, dtype), name)


@bridged
def normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draw from a normal distribution."""
    return named(_normal(_stateful(seed), "RandomStandardNormal", shape, mean, stddev, dtype), name)


@bridged
def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draw from a normal distribution, and again where that is two deviations or more out."""
    return named(_normal(_stateful(seed), "TruncatedNormal", shape, mean, stddev, dtype), name)


@bridged
def shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """Put the slices along the first axis in a random order."""
    seeds, x = seed_attrs(seed), convert_to_tensor(value)
    if _is_used_once(seed, seeds) and not isinstance(x, SymbolicTensor) and x.ndim:
        draw: Any = random_ops.RandomShuffle.native_kernel or random_ops.RandomShuffle.kernel
        return ops.gather_v2(x, draw(np.arange(len(x)), **seeds, resources={}, instance=""), 0)
    return ops.random_shuffle(x, seeds["seed"], seeds["seed2"], name)


@bridged
def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike | None = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: str | int | None = "auto_select",
) -> Tensor:
    """As `uniform`, but a function of `seed`, which is two integers.

    With None for both bounds, integers come from the whole range of their type.

    >>> pg.random.stateless_uniform([4], [1, 2], 0, 10, pg.int32).numpy().tolist()
    [0, 9, 4, 9]
    """
    source, dtype = _stateless(seed, alg), dtypes.as_dtype(dtype)
    if dtype.is_integer and minval is None and maxval is None:
        return named(source("RandomUniformFullInt", shape_tensor(shape), [], dtype), name)
    return named(_uniform(source, shape, minval, maxval, dtype), name)


@bridged
def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: str | int | None = "auto_select",
) -> Tensor:
    """As `normal`, but a function of `seed`, which is two integers."""
    source = _stateless(seed, alg)
    return named(_normal(source, "RandomStandardNormal", shape, mean, stddev, dtype), name)


@bridged
def stateless_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: str | int | None = "auto_select",
) -> Tensor:
    """As `truncated_normal`, but a function of `seed`, which is two integers."""
    return named(
        _normal(_stateless(seed, alg), "TruncatedNormal", shape, mean, stddev, dtype), name
    )


@bridged
def split(seed: TensorLike, num: TensorLike = 2, alg: str | int | None = "auto_select") -> Tensor:
    """Make `num` new seeds of one, a row each."""
    seed = convert_to_tensor(seed)
    return stateless_uniform([num, 2], seed, None, None, seed.dtype, alg=alg)


@bridged
def fold_in(seed: TensorLike, data: TensorLike, alg: str | int | None = "auto_select") -> Tensor:
    """Make a new seed of a seed and an integer, such as the number of a step."""
    data = convert_to_tensor(data)
    return stack([stateless_uniform([], seed, None, None, data.dtype, alg=alg), data])
