"""Dtypes, shapes, the op registry, graphs, tensors and the dispatcher."""
