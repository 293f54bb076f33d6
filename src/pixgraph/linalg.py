"""Matrices, as in `tf.linalg`."""

from pixgraph._src.api.arithmetic import global_norm, matmul
from pixgraph._src.api.contractions import einsum, tensordot
from pixgraph._src.opgen.generated_functions import inv, solve

__all__ = ["einsum", "global_norm", "inv", "matmul", "solve", "tensordot"]
