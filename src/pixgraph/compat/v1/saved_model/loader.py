"""Loading a SavedModel into a session."""

from pixgraph._src.models.loading import (
    contains_saved_model as maybe_saved_model_directory,
    load_into_session as load,
)

__all__ = ["load", "maybe_saved_model_directory"]
