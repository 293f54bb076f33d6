"""What the modules that `pixgraph opgen` writes import."""

from pixgraph._src.opgen.support import (
    DTypeLike,
    Operation,
    ShapeLike,
    Tensor,
    TensorLike,
    apply,
    attr_value,
    declare,
)

__all__ = [
    "DTypeLike",
    "Operation",
    "ShapeLike",
    "Tensor",
    "TensorLike",
    "apply",
    "attr_value",
    "declare",
]
