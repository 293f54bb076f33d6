"""Older forms of the API."""

from pixgraph.compat import v1

__all__ = ["v1"]
