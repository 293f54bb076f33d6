"""Nested lists, tuples and dicts, as in `tf.nest`."""

from pixgraph._src.core.nest import flatten, map_structure

__all__ = ["flatten", "map_structure"]
