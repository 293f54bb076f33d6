"""The usual tags of a MetaGraph."""

from pixgraph._src.models.signatures import GPU, SERVING, TRAINING

__all__ = ["GPU", "SERVING", "TRAINING"]
