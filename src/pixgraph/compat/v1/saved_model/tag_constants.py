"""The usual tags of a MetaGraph."""

from pixgraph._src.models.loading import SERVING, TRAINING

__all__ = ["SERVING", "TRAINING"]
