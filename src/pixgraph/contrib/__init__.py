"""What TensorFlow 1 had in `tf.contrib`."""

from pixgraph.contrib import image

__all__ = ["image"]
