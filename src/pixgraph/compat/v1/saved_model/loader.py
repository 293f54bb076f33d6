"""Loading a SavedModel into a session."""

from pixgraph._src.models.saved_model import load_into_session as load

__all__ = ["load"]
