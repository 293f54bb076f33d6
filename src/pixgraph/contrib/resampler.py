"""`tf.contrib.resampler`."""

from pixgraph._src.api.image.contrib import resampler

__all__ = ["resampler"]
