"""Matrices, as in `tf.linalg`."""

from pixgraph._src.api.arithmetic import matmul
from pixgraph._src.opgen.generated_ops import matrix_inverse as inv, matrix_solve as solve

__all__ = ["inv", "matmul", "solve"]
