"""The usual tags of a MetaGraph."""

from pixgraph._src.models.saved_model import SERVING, TRAINING

__all__ = ["SERVING", "TRAINING"]
