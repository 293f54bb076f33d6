"""Matrices, as in `tf.linalg`."""

from pixgraph._src.api.arithmetic import matmul
from pixgraph._src.api.contractions import einsum, tensordot
from pixgraph._src.opgen.generated_functions import inv, solve

__all__ = ["einsum", "inv", "matmul", "solve", "tensordot"]
