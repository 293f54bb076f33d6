"""`tf.contrib.predictor`."""

from pixgraph._src.api.predictor import from_saved_model

__all__ = ["from_saved_model"]
