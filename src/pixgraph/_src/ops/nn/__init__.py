"""The ops that neural networks are made of."""

from pixgraph._src.ops.nn import (
    activations,
    blocks,
    convolution,
    dilation,
    losses,
    normalization,
    patches,
    pooling,
)
