"""SavedModels, as in TensorFlow 1."""

from pixgraph._src.models.saved_model import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    SERVING,
    TRAINING,
    load_into_session as load,
)
from pixgraph.compat.v1.saved_model import loader, signature_constants, tag_constants

__all__ = [
    "DEFAULT_SERVING_SIGNATURE_DEF_KEY",
    "SERVING",
    "TRAINING",
    "load",
    "loader",
    "signature_constants",
    "tag_constants",
]
