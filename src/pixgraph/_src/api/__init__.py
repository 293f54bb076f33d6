"""Hand-written functions with TensorFlow's names, over the generated wrappers."""

from pixgraph._src.api import operators  # noqa: F401
