"""Matrices, as in `tf.linalg`."""

from pixgraph._src.api.arithmetic import matmul
from pixgraph._src.api.contractions import einsum, tensordot
from pixgraph._src.opgen.generated_ops import matrix_inverse as inv, matrix_solve as solve

__all__ = ["einsum", "inv", "matmul", "solve", "tensordot"]
