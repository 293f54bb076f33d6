"""From tensors to a signature's entries, and back."""

from pixgraph._src.api.graph_mode import get_tensor_from_tensor_info
from pixgraph._src.models.signature_defs import build_tensor_info

__all__ = ["build_tensor_info", "get_tensor_from_tensor_info"]
