"""Writing a SavedModel from a session."""

from pixgraph._src.models.builder import Builder as SavedModelBuilder

__all__ = ["SavedModelBuilder"]
