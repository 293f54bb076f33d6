"""What TensorFlow 1 had in `tf.contrib`."""

from pixgraph.contrib import image, resampler

__all__ = ["image", "resampler"]
