"""The rules of a conversion, all defined."""

from pixgraph._src.backends.onnx import rules  # noqa: F401  (These define rules.)
from pixgraph._src.converting.onnx.rules import (  # noqa: F401
    arithmetic,
    colour,
    layout,
    pools,
    resizes,
    warps,
)
from pixgraph._src.converting.onnx.rules.table import call, has_rule

__all__ = ["call", "has_rule"]
