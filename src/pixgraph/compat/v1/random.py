"""Random tensors, as in TensorFlow 1's `tf.random`."""

from pixgraph._src.api.random import (
    fold_in,
    normal,
    set_seed as set_random_seed,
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
    "set_random_seed",
    "shuffle",
    "split",
    "stateless_normal",
    "stateless_truncated_normal",
    "stateless_uniform",
    "truncated_normal",
    "uniform",
]
