"""SavedModels, as in TensorFlow 1."""

from pixgraph._src.api.graph_mode import get_tensor_from_tensor_info
from pixgraph._src.models.loading import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    SERVING,
    TRAINING,
    load as load_v2,
    load_into_session as load,
)
from pixgraph.compat.v1.saved_model import loader, signature_constants, tag_constants, utils

__all__ = [
    "DEFAULT_SERVING_SIGNATURE_DEF_KEY",
    "SERVING",
    "TRAINING",
    "get_tensor_from_tensor_info",
    "load",
    "load_v2",
    "loader",
    "signature_constants",
    "tag_constants",
    "utils",
]
