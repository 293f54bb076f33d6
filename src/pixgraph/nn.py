"""The layers and losses of a small convolutional network, as in `tf.nn`."""

from pixgraph._src.api.nn.activations import (
    bias_add,
    gelu,
    leaky_relu,
    log_softmax,
    silu,
    silu as swish,
    softmax,
)
from pixgraph._src.api.nn.convolution import (
    conv2d,
    conv2d_transpose,
    depthwise_conv2d,
    separable_conv2d,
)
from pixgraph._src.api.nn.dropout import dropout
from pixgraph._src.api.nn.losses import (
    in_top_k,
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
from pixgraph._src.api.nn.normalization import batch_normalization, l2_normalize, moments
from pixgraph._src.api.nn.pooling import (
    avg_pool2d,
    avg_pool2d as avg_pool,
    max_pool2d,
    max_pool2d as max_pool,
)
from pixgraph._src.opgen.generated_ops import (
    depth_to_space,
    elu,
    l2_loss,
    lrn,
    lrn as local_response_normalization,
    relu,
    relu6,
    selu,
    softplus,
    space_to_depth,
)
from pixgraph.math import sigmoid, tanh, top_k

__all__ = [
    "avg_pool",
    "avg_pool2d",
    "batch_normalization",
    "bias_add",
    "conv2d",
    "conv2d_transpose",
    "depth_to_space",
    "depthwise_conv2d",
    "dropout",
    "elu",
    "gelu",
    "in_top_k",
    "l2_loss",
    "l2_normalize",
    "leaky_relu",
    "local_response_normalization",
    "log_softmax",
    "lrn",
    "max_pool",
    "max_pool2d",
    "moments",
    "relu",
    "relu6",
    "selu",
    "separable_conv2d",
    "sigmoid",
    "sigmoid_cross_entropy_with_logits",
    "silu",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softplus",
    "space_to_depth",
    "sparse_softmax_cross_entropy_with_logits",
    "swish",
    "tanh",
    "top_k",
]
