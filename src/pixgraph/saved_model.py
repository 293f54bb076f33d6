"""SavedModels, as in `tf.saved_model`."""

from pixgraph._src.models.loading import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    SERVING,
    TRAINING,
    load,
)

__all__ = ["DEFAULT_SERVING_SIGNATURE_DEF_KEY", "SERVING", "TRAINING", "load"]
