"""Random tensors, as in `tf.random`."""

from pixgraph._src.api.random import (
    fold_in,
    normal,
    set_seed,
    shuffle,
    split,
    stateless_normal,
    stateless_truncated_normal,
    stateless_uniform,
    truncated_normal,
    uniform,
)

__all__ = [
    "fold_in",
    "normal",
    "set_seed",
    "shuffle",
    "split",
    "stateless_normal",
    "stateless_truncated_normal",
    "stateless_uniform",
    "truncated_normal",
    "uniform",
]
