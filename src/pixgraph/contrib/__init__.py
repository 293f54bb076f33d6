"""What TensorFlow 1 had in `tf.contrib`."""

from pixgraph.contrib import image, predictor, resampler

__all__ = ["image", "predictor", "resampler"]
