"""Cutting and freezing GraphDefs."""

from pixgraph._src.models.freezing import convert_variables_to_constants, extract_sub_graph

__all__ = ["convert_variables_to_constants", "extract_sub_graph"]
