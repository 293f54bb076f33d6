"""What a script applies to a network's logits, as in `tf.nn`."""

from pixgraph._src.api.activations import softmax
from pixgraph.math import sigmoid, top_k

__all__ = ["sigmoid", "softmax", "top_k"]
