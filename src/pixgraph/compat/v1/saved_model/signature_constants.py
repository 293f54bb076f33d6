"""The usual key of a signature."""

from pixgraph._src.models.loading import DEFAULT_SERVING_SIGNATURE_DEF_KEY

__all__ = ["DEFAULT_SERVING_SIGNATURE_DEF_KEY"]
