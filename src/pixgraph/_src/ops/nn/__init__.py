"""The ops that neural networks are made of."""

from pixgraph._src.ops.nn import (
    activations,
    blocks,
    convolution,
    ctc,
    dilation,
    fake_quantization,
    fused,
    losses,
    normalization,
    patches,
    pooling,
    quantization,
    recurrent,
)
