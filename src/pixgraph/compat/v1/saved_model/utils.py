"""From a signature's entries to tensors."""

from pixgraph._src.api.graph_mode import get_tensor_from_tensor_info

__all__ = ["get_tensor_from_tensor_info"]
