"""The ops that neural networks are made of."""

from pixgraph._src.ops.nn import (
    activations,
    beams,
    blocks,
    convolution,
    ctc,
    ctc_loss,
    dilation,
    eight_bit,
    fake_quantization,
    fractional,
    fused,
    losses,
    max_pooling,
    normalization,
    patches,
    pooling,
    quantization,
    recurrent,
)
