"""All that a generated module needs. Users keep such modules, so this is public."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from google.protobuf import text_format

import pixgraph._src.ops  # noqa: F401
from pixgraph._src.core import dispatch, interface, user_ops
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.shapes import ShapeLike
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.proto.op_def_pb2 import AttrValue, OpDef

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

_Result = TypeVar("_Result")

# The op's name, its inputs, its attrs and the node's name. The wrapper knows what comes back.
apply: Callable[[str, Sequence[Any], Mapping[str, Any], str | None], _Result] = dispatch.apply


def declare(name: str, op_def: str) -> None:
    """Let graphs be built with an op that pixgraph lacks, from its OpDef in text format."""
    if not user_ops.is_built_in(name):
        user_ops.declare(interface.checked(text_format.Parse(op_def, OpDef(name=name))))


def attr_value(text: str) -> object:
    """Return what a wrapper takes for an attr, from an AttrValue in text format."""
    return text_format.Parse(text, AttrValue())
