"""The lowering, with all its rules defined."""

from pixgraph._src.backends.onnx import layers, tensors  # noqa: F401  (They define rules.)
from pixgraph._src.backends.onnx.lowering import lower, refusal

__all__ = ["lower", "refusal"]
