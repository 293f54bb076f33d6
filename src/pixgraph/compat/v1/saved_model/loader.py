"""Loading a SavedModel into a session."""

from pixgraph._src.models.loading import load_into_session as load

__all__ = ["load"]
